//! `ay serve install`, with a script in the place of systemd.
#![cfg(target_os = "linux")]

use aye_testkit::{Lab, assert_has, until};

use super::AY;

const SYSTEMCTL: &str = r#"
    unit=~/.config/systemd/user/aye-hub.service
    case $2 in
    enable) eval "$(sed -n 's/^ExecStart=//p' $unit) &> $(sed -n 's/^StandardOutput=append://p' $unit) &"; echo $! > ~/pid ;;
    disable) kill $(cat ~/pid) ;;
    esac"#;

#[test]
fn a_service_is_installed_shown_and_removed() {
    let (lab, unit) = (Lab::new(AY), "home/.config/systemd/user/aye-hub.service");
    lab.script("systemctl", "echo no bus >&2; exit 1");
    assert_has(&lab.fails(1, &["serve", "install"]), &["no bus", "run `ay serve` itself"]);
    assert!(!lab.path(unit).exists());
    lab.script("systemctl", SYSTEMCTL);
    assert_has(&lab.fails(2, &["serve", "install", "--share", "--read-only"]), &["`ay serve share`"]);
    let link = lab.ok(&["serve", "install", "--port", "0", "--name", "my \"box\" 100%"]);
    assert_has(&lab.read(unit), &["KillMode=process", r#""my \"box\" 100%%""#]);
    lab.ok(&["ls", "--server", link.trim()]);
    assert_has(&lab.ok(&["serve", "status"]), &["running at http://127.0.0.1:", unit]);
    let log = lab.ok(&["serve", "logs"]);
    assert!(log.contains("listens at") && !log.contains("token="), "{log}");
    lab.ok(&["serve", "uninstall"]);
    until("it to end", || (lab.call(&["serve", "status"]).0 == 1).then_some(()));
    assert!(!lab.path(unit).exists());
}
