//! Which arguments a program may read. Any argument may be a file, unless a table here says otherwise.

use super::Call;
use crate::judge::Judge;
use crate::paths::Access;
use crate::text::among;

/// They look at a file without showing what is in it, use a key for its purpose, or are judged elsewhere.
const NOT_READERS: &str = "echo printf ls ll tree stat file test [ du df wc realpath readlink dirname basename which \
    type find fd fdfind mkdir touch rm rmdir chmod chown ln cp mv scp rsync install tee sha256sum shasum md5sum \
    ssh sftp ssh-add ssh-keygen ssh-copy-id ssh-keyscan pkill pgrep : true false";

/// Their first operand is a pattern or a program.
const SEARCHERS: &str = "grep egrep fgrep rg ag ack sed awk gawk jq yq";

/// Options that hand a credential to the program that it is meant for.
const KEY_OPTIONS: &str = "--kubeconfig --private-key --key-file --identity --identity-file --ssh-key --userconfig \
    --netrc-file --defaults-file --defaults-extra-file --key --cert -m --message --body --title --exclude";

impl Judge<'_> {
    pub(super) fn reading(&mut self, call: Call) {
        if call.is(SEARCHERS) {
            let options =
                call.options("-e -f -g -t -A -B -C -m -F --regexp --file --glob --include --exclude");
            let recurses =
                options.has("-r -R --recursive") && call.name.ends_with("grep") || options.has("--hidden");
            let access = if recurses { Access::ReadAll } else { Access::Read };
            let has_pattern = options.has("-e -f --regexp --file --files");
            self.touch_all(call, access, options.operands_from(usize::from(!has_pattern)));
            return self.touch_all(call, Access::Read, &options.values("-f --file"));
        }
        if call.is(NOT_READERS)
            || (call.name == "git" && call.args.iter().any(|arg| among(arg, "config commit grep log")))
        {
            return;
        }
        let mut previous = "";
        for arg in call.args {
            // `--file=path`, `if=path`, `@path` and `field=@path`.
            let (option, path) = arg.split_once('=').unwrap_or((previous, arg));
            let may_be_special = path.contains(['/', '.']) || !self.rules.is_empty();
            let is_elsewhere = self.folders.in_project(&call.world.folder).is_none();
            if !among(option, KEY_OPTIONS)
                && !path.contains('\n')
                && (may_be_special || is_elsewhere || call.is("cat head tail less"))
            {
                self.touch(
                    call.world,
                    Access::Read,
                    path.trim_start_matches("-d@").trim_start_matches(['@', '<']),
                );
            }
            previous = arg;
        }
    }
}
