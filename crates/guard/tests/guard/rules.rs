use aye_guard::check_rule;
use aye_proto::guard::Ruling::{self, Allow, Deny, Hold};
use aye_proto::guard::{Act, Rules};

use crate::scene::Scene;

fn with_rules(allow: &[&str], ask: &[&str], deny: &[&str]) -> Scene {
    let owned = |rules: &[&str]| rules.iter().map(|rule| rule.to_string()).collect();
    let mut scene = Scene::new();
    scene.ground.rules = Rules { allow: owned(allow), ask: owned(ask), deny: owned(deny) };
    scene
}

#[track_caller]
fn expect(scene: &Scene, ruling: Ruling, commands: &[&str]) {
    for command in commands {
        assert_eq!(scene.command(command).ruling, ruling, "{command}");
    }
}

#[test]
fn deny_wins_over_ask_and_ask_over_allow() {
    let scene = with_rules(&["Bash"], &["Bash(git:*)"], &["Bash(git push *)"]);
    expect(&scene, Deny, &["git push", "git status; git push origin", "git -C src push"]);
    expect(&scene, Hold, &["git status", "echo 'unclosed"]);
    expect(&scene, Allow, &["rm -rf ~/notes", "gitk"]);
}

#[test]
fn a_deny_rule_matches_however_the_command_is_wrapped() {
    let scene = with_rules(&[], &[], &["Bash(rm:*)"]);
    let wrapped = ["/bin/rm a", "sudo env A=1 rm a", "ls $(sh -c 'rm a')", "git reset --hard; ls | xargs rm"];
    expect(&scene, Deny, &wrapped);
    expect(&scene, Allow, &["rmdir a", "echo rm a"]);
    assert_eq!(scene.command("rm a").reason, "the rule Bash(rm:*) forbids it");
}

#[test]
fn an_allow_rule_frees_only_the_command_that_it_matches() {
    let scene = with_rules(
        &["Bash(git reset --hard)", "Bash(echo:*)", "Bash(sh:*)", "Bash(rm -r ~/notes)"],
        &[],
        &[],
    );
    expect(&scene, Allow, &["git reset --hard", "ls && git reset  '--hard'", "rm -r \"$HOME/notes\""]);
    let rest = [
        "git reset --hard HEAD~1",
        "git reset --hard; git clean -f",
        "echo $(git clean -f)",
        "echo x > ~/.bashrc",
        "sh -c 'git clean -f'",
        "rm -r ~/notes ~/other",
    ];
    expect(&scene, Hold, &rest);
}

#[test]
fn path_rules_cover_tools_and_commands() {
    let scene = with_rules(&["Edit(~/notes/**)"], &["Write(*.lock)"], &["Read(./.env)", "Edit(/src/**)"]);
    expect(&scene, Allow, &["echo > ~/notes/todo.txt", "cat src/main.rs"]);
    expect(&scene, Hold, &["touch web/yarn.lock"]);
    expect(&scene, Deny, &["cat .env", "cat .e*", "sed -i s/a/b/ src/main.rs"]);
    assert_eq!(scene.act(Act::Read(".env".into())).ruling, Deny);
    assert_eq!(scene.act(Act::Delete("src/a/b.rs".into())).ruling, Deny);
}

#[test]
fn a_tool_is_allowed_unless_a_rule_names_it_or_its_server() {
    let scene = with_rules(&[], &["WebFetch", "mcp__mail__send*"], &["mcp__db"]);
    let cases = [
        ("WebFetch", Hold),
        ("mcp__mail__send_all", Hold),
        ("mcp__db__query", Deny),
        ("mcp__dbt__run", Allow),
    ];
    for (tool, ruling) in cases {
        assert_eq!(scene.act(Act::Tool(tool.into())).ruling, ruling, "{tool}");
    }
}

#[test]
fn a_bad_rule_is_refused_with_an_example() {
    for rule in ["Bash", "Bash(make clean)", "Bash(git * main)", "Read(~/x/**)", "mcp__a-b__c"] {
        assert_eq!(check_rule(rule), Ok(()));
    }
    for rule in
        ["", "rm -rf", "Bash(rm", "Bash()", "bash(rm:*)", "Bash(git:* main)", "Bash(a && b)", "Task(x)"]
    {
        assert!(check_rule(rule).unwrap_err().to_string().contains("as in `"), "{rule}");
    }
    expect(&with_rules(&[], &[], &["Bash(rm"]), Hold, &["ls"]);
}

#[test]
fn an_allow_rule_for_a_script_frees_what_is_in_it() {
    expect(&with_rules(&["Bash(./scripts/build.sh:*)"], &[], &[]), Allow, &["./scripts/build.sh release"]);
}
