//! The other real CLIs. `scripts/test --all-clis` installs them and runs these.

use crate::real_clis::{IDLE, lab, survives_kill_9, takes_awkward_prompts};

fn goes_through_a_turn(cli: &str, args: &[&str], command: &str, dialogs: &[&str]) {
    let (mut lab, model) = lab();
    lab.set("CI", "true");
    let prompt = format!("go @run{{{command}}} @say{{All done.}} now");
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[args, &[IDLE, &prompt]].concat()));
    assert_eq!((status, stderr.as_str()), (0, ""));
    assert!(stdout.contains("All done.") && !stdout.contains('\x1b'), "{stdout}");
    assert_eq!(lab.each("answered", "dialog"), dialogs);
    assert!(lab.path("project/made").exists());
    assert_eq!(model.turns_with(&prompt), 1);
    lab.assert_no_process_is_left();
}

fn fails_with_its_turn(cli: &str) {
    let (lab, _model) = lab();
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[IDLE, "go @fail{auth} now"]));
    assert_eq!((status, stdout.as_str()), (3, ""), "{stderr}");
}

macro_rules! cli {
    ($cli:ident, $args:expr, $command:literal, $dialogs:expr $(, $resumes:ident)?) => {
        mod $cli {
            #[test]
            fn goes_through_a_turn() {
                super::goes_through_a_turn(stringify!($cli), &$args, $command, &$dialogs);
            }

            #[test]
            fn gets_each_prompt_once_and_whole() {
                super::takes_awkward_prompts(stringify!($cli), &[]);
            }

            #[test]
            fn a_refused_key_exits_3() {
                super::fails_with_its_turn(stringify!($cli));
            }

            $(#[test]
            fn $resumes() {
                super::survives_kill_9(stringify!($cli), &["-y"]);
            })?
        }
    };
}

cli!(gemini, [], "touch made", ["trust", "permission"], survives_kill_9);
cli!(qwen, ["--approval-mode", "default"], "touch made", ["permission"], survives_kill_9);
cli!(copilot, [], "touch made", ["trust", "permission"], survives_kill_9);
cli!(opencode, [], "cat /etc/passwd > made", ["permission"]);
cli!(pi, [], "touch made", [], survives_kill_9);
cli!(grok, [], "touch made", ["permission"]);
