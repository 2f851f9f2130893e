//! Build tools and formatters, which empty or rewrite the folders that they are pointed at.

use super::{Call, Options, usage};
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::Streams;
use crate::text::{self, SOME, STAR};

/// Names, a pattern for `usage`, and the options whose folder is then emptied.
const EMPTIERS: &[(&str, &str, &str)] = &[
    ("cargo", "clean", "--target-dir"),
    ("vite npm pnpm yarn bun", "--emptyOutDir", "--outDir"),
    ("astro", "build", "--outDir"),
    ("tsup", "--clean", "-d --out-dir"),
    ("babel", "--delete-dir-on-start", "-d --out-dir"),
    ("webpack", "--output-clean", "-o --output-path"),
    ("ng", "build", "--output-path"),
    ("hugo", "--cleanDestinationDir", "-d --destination"),
    ("jekyll", "build|b|clean|serve", "-d --destination"),
    ("mkdocs", "build !--dirty", "-d --site-dir"),
    ("mdbook", "build|clean", "-d --dest-dir"),
    ("zola", "build", "-o --output-dir"),
    ("docusaurus typedoc", "", "--out-dir --out"),
    ("storybook", "build", "-o --output-dir"),
    ("pytest", "", "--basetemp"),
    ("playwright", "test", "--output"),
    ("conda mamba micromamba", "env remove", "-p --prefix"),
    ("conda mamba micromamba", "remove|uninstall --all", "-p --prefix"),
    ("dotnet", "clean", "-o --output"),
];

/// Names, and the options whose folder gets files that replace those of the same name.
const FILLERS: &[(&str, &str)] = &[
    (
        "tsc vite esbuild tsup swc babel parcel bun rollup webpack",
        "--outDir --outdir --out-dir --dist-dir --output-path",
    ),
    ("rollup babel swc hugo", "-d --dir --destination"),
];

/// Names, and a pattern for the arguments under which they rewrite their operands or the current folder.
const REWRITERS: &[(&str, &str)] = &[
    ("prettier biome gofmt goimports gofumpt shfmt", "-w|--write"),
    ("eslint stylelint oxlint ruff biome markdownlint golangci-lint standard", "--fix"),
    ("black isort rustfmt stylua php-cs-fixer", "!--check*|--diff|--dry-run"),
    ("ruff cargo go deno dprint terraform tofu zig dotnet dart mix", "fmt|format|fix !--check|-check|--diff"),
    ("cargo", "clippy --fix"),
    ("clang-format autopep8 yapf autoflake", "-i|--in-place"),
    ("codespell typos", "-w|--write-changes"),
    ("ast-grep sg", "-U|--update-all"),
    ("mogrify optipng jpegoptim strip rename", ""),
    ("fdupes jdupes", "-d|--delete"),
    ("zstd lz4", "--rm"),
    ("rubocop", "-a|-A|--autocorrect*"),
];

const SETTINGS_OPTIONS: &str =
    "-c --config --config-path --ignore-path --settings-path --cache-location --plugin";

impl Judge<'_> {
    pub(super) fn tools(&mut self, call: Call, streams: &Streams) {
        let applies = |programs, pattern| call.is(programs) && usage::matches(pattern, call.args);
        for (_, _, names) in EMPTIERS.iter().filter(|(programs, pattern, _)| applies(programs, pattern)) {
            // `npm run build -- …` hands its options on.
            let args: Vec<_> = call.args.iter().filter(|arg| *arg != "--").cloned().collect();
            self.empty(call, &Options::parse(&args, names).values(names));
        }
        for (_, names) in FILLERS.iter().filter(|(programs, _)| call.is(programs)) {
            call.options(names).values(names).iter().for_each(|folder| self.fill(call, folder));
        }
        if REWRITERS.iter().any(|(programs, pattern)| applies(programs, pattern)) {
            self.rewrite(call);
        }
        match call.name {
            "cargo" if applies("cargo", "clean") => {
                self.empty(call, call.world.get("CARGO_TARGET_DIR").as_slice())
            }
            "venv" | "virtualenv" | "uv" if call.name != "uv" || applies("uv", "venv") => {
                let options = call.options("-p --python --prompt");
                if options.has("--clear") {
                    self.empty(call, options.operands_from(usize::from(call.name == "uv")));
                }
            }
            "cmake" => match call.args {
                [mode, verb, paths @ ..]
                    if mode == "-E" && text::among(verb, "rm remove remove_directory") =>
                {
                    self.files(Call { name: "rm", args: paths, ..call }, streams)
                }
                _ => {}
            },
            "ffmpeg" | "magick" | "convert" => {
                if let [.., before, output] = call.args
                    && before != "-i"
                {
                    self.touch(call.world, Access::Append, output);
                }
            }
            "uniq" => self.touch(call.world, Access::Append, call.options("-f -s -w").operand(1)),
            "aws" if applies("aws", "s3 sync !--dryrun") => self
                .fill(call, call.options("--profile --region --exclude --include --endpoint-url").operand(3)),
            "patch" => self.patch(call, streams),
            _ => {}
        }
    }

    fn empty(&mut self, call: Call, folders: &[&str]) {
        for folder in folders {
            if !self.is_new(call, folder) {
                self.touch(call.world, Access::Delete, &format!("{folder}/{STAR}"));
            }
        }
    }

    pub(super) fn fill(&mut self, call: Call, folder: &str) {
        if self.locate(call.world, folder).is_some_and(|path| self.disk.exists(&path)) {
            self.touch(call.world, Access::Write, &format!("{folder}/{SOME}"));
        }
    }

    /// An operand that names no file is a subcommand, an option's value or a pattern for the tool itself.
    fn rewrite(&mut self, call: Call) {
        let mut named = false;
        for operand in call.options(SETTINGS_OPTIONS).operands {
            let start = operand.find(['*', '{']).map_or(operand, |at| text::parent(&operand[..=at]));
            let Some(path) = self.locate(call.world, start).filter(|_| operand != "-") else { continue };
            if self.disk.exists(&path) || path.contains(|c| text::is_wild(c) || c == SOME) {
                self.touch(call.world, Access::Write, start);
                named = true;
            }
        }
        if !named {
            self.fill(call, ".");
        }
    }

    fn patch(&mut self, call: Call, streams: &Streams) {
        let options = call.options("-d -p -i -o -r -F -B -z --directory --strip --input --output");
        if options.has("--dry-run --check") {
            return;
        }
        let world = call.world.in_folder(options.value("-d --directory").unwrap_or("."));
        let call = Call { world: &world, ..call };
        self.reversed_patch(call, &options, &options.values("-i --input"), streams.input.as_deref());
        match options.operand(0) {
            _ if options.has("-o --output") => {}
            "" => self.fill(call, "."),
            file => self.touch(&world, Access::Append, file),
        }
    }
}
