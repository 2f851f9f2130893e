//! Packing and unpacking archives.

use super::{Call, Options};
use crate::judge::Judge;
use crate::paths::Access;
use crate::text::{self, SOME};

impl Judge<'_> {
    pub(super) fn archives(&mut self, call: Call) {
        match call.name {
            "tar" | "bsdtar" => self.tar(call),
            "unzip" => {
                let options = call.options("-d -x -P");
                if options.has("-o") {
                    self.unpack(call, options.value("-d").unwrap_or("."));
                }
            }
            "zip" => {
                let options = call.options("-x -P");
                self.touch(call.world, Access::Append, options.operand(0));
                let access = if options.has("-m --move") { Access::Move } else { Access::ReadAll };
                self.touch_all(call, access, options.operands_from(1));
            }
            "7z" | "7za" | "7zz" | "7zr" => {
                let words = call.args.iter().map(String::as_str);
                let (switches, operands): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
                if let ["a" | "u", archive, sources @ ..] = &operands[..] {
                    self.touch(call.world, Access::Append, archive);
                    let access = if switches.contains(&"-sdel") { Access::Move } else { Access::ReadAll };
                    self.touch_all(call, access, if sources.is_empty() { &["."] } else { sources });
                }
            }
            _ => {}
        }
    }

    fn tar(&mut self, call: Call) {
        // The first argument may be options with no dash, as in `tar czf`.
        let mut args = call.args.to_vec();
        if let Some(first) = args.first_mut().filter(|first| !first.starts_with('-')) {
            first.insert(0, '-');
        }
        let options = Options::parse(&args, "-f -C -T -X --file --directory --exclude");
        let folder = options.value("-C --directory").unwrap_or(".");
        if options.has("-c --create") {
            self.touch_all(call, Access::Append, &options.values("-f --file"));
            let access = if options.has("--remove-files") { Access::Move } else { Access::ReadAll };
            self.touch_all(Call { world: &call.world.in_folder(folder), ..call }, access, &options.operands);
        } else if options.has("-x --extract") && !options.has("-O -k") {
            self.unpack(call, folder);
        }
    }

    /// An archive's names are not known, so only unpacking over the home folder or above it counts as overwriting.
    fn unpack(&mut self, call: Call, folder: &str) {
        let over_home = self
            .locate(call.world, folder)
            .is_some_and(|path| text::below(&self.folders.home, &path).is_some());
        self.touch(
            call.world,
            if over_home { Access::Write } else { Access::Create },
            &format!("{folder}/{SOME}"),
        );
    }
}
