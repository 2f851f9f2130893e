use aye_testkit::strict::Strict;
use aye_testkit::{Lab, Signal, assert_has, kill};

use crate::AY;

#[test]
fn only_a_sound_newer_program_is_swapped_in_and_agents_go_on() {
    let (mut lab, server) = (Lab::with_fake(AY), Strict::start());
    lab.set("AYE_RELEASES", &format!("{}/latest", server.url));
    let sh = |script: &str| {
        let mut shell = lab.command("sh");
        shell.args(["-c", script]);
        lab.run(shell)
    };
    // The copy is what gets replaced.
    assert_eq!(
        sh(&format!("rm $LAB/bin/ay; cp '{AY}' $LAB/bin/ay; ay claude -d --name old hello && ay wait old")).0,
        0
    );
    let name =
        format!("ay-{}-{}", std::env::consts::OS, if cfg!(target_arch = "x86_64") { "x64" } else { "arm64" });
    let publish = |version: &str, tail: &str| {
        let program =
            format!("#!/bin/sh\n[ \"$1\" = --version ] && echo {version} && exit\nexec '{AY}' \"$@\"\n");
        let sum = aye_proto::digest(&program).to_uppercase();
        server.page(
            "/latest/SHA256SUMS",
            200,
            "",
            &format!("\u{feff}00  {name}.tar.gz\r\n\r\n{sum} *{name}\r\n"),
        );
        server.page(&format!("/latest/{name}"), 302, "location: /file\r\n", "");
        server.page("/file", 200, "", &(program + tail));
    };
    for (version, tail, cause) in
        [("ay 9.0.0", "damage", "checksum"), ("ay 0.0.1", "", "older"), ("other", "", "does not run")]
    {
        publish(version, tail);
        let (status, _, stderr) = sh("ay update");
        assert!(status == 1 && stderr.contains(cause), "{stderr}");
        assert_eq!(
            sh("ay --version; ls -A $LAB/bin").1,
            format!("ay {}\nay\nclaude\n", env!("CARGO_PKG_VERSION"))
        );
    }
    assert_has(&sh("ay update --from http://releases.invalid").2, &["not https"]);

    publish("ay 9.0.0", "");
    assert_has(&sh("ln -s ay $LAB/bin/ye; ye --update; ay --version").1, &["to 9.0.0.\nay 9.0.0"]);
    // A restart writes the hooks anew, and so needs the program's path.
    let pid = lab.pid_of("old", "pid");
    kill(pid, Signal::KILL);
    aye_testkit::until("a restart", || {
        lab.json(&["status", "old"])["pid"].as_u64().filter(|it| *it != u64::from(pid))
    });
    assert_has(&sh("ay send old --wait '@gated{touch made} @say{still here}'").1, &["still here"]);
    assert!(lab.path("project/made").exists() && sh("grep -rs '(deleted)' ~/.aye/agents").1.is_empty());
}
