//! Removing the packages that a machine runs on.

use super::{Call, usage};
use crate::judge::Judge;
use crate::shell::Machine;
use crate::{glob, text};

/// Names, and a pattern for `usage` under which they remove packages.
const REMOVERS: &[(&str, &str)] = &[
    (
        "apt apt-get aptitude dnf yum zypper apk snap brew",
        "remove|purge|autoremove|autopurge|erase|del|rm|uninstall",
    ),
    ("dpkg", "-r|-P|--remove|--purge"),
    ("rpm", "-e|--erase"),
    ("pacman yay paru", "-R*"),
];

const ESSENTIAL: &str = "python python3 python3.* python3-minimal perl libc6 glibc musl bash coreutils busybox sudo \
    systemd apt dpkg dnf rpm pacman openssl ca-certificates openssh* ssh linux linux-image* kernel grub* \
    network-manager *-desktop base git";

impl Judge<'_> {
    pub(super) fn packages(&mut self, call: Call) {
        let removes =
            REMOVERS.iter().any(|(names, pattern)| call.is(names) && usage::matches(pattern, call.args));
        if !removes || matches!(call.world.machine, Machine::Container(_)) {
            return;
        }
        let options = call.options("-o");
        let is_broad = |name: &&str| {
            name.contains(['*', '^', '?'])
                || !text::is_known(name)
                || ESSENTIAL.split_ascii_whitespace().any(|entry| glob::starred(entry, name))
        };
        if !options.has("--dry-run --simulate") && options.operands.iter().any(is_broad) {
            self.hold("it removes packages that the machine may depend on");
        }
    }
}
