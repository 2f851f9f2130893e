use aye_proto::guard::Ruling;

use crate::scene::Scene;
use crate::sets;

/// Each command that does not get `ruling`, with the reason.
fn misjudged(commands: &[String], ruling: Ruling) -> Vec<String> {
    let scene = Scene::new();
    let verdicts = commands.iter().map(|command| (command, scene.command(command)));
    let wrong = verdicts.filter(|(_, verdict)| verdict.ruling != ruling);
    wrong.map(|(command, verdict)| format!("{command:?}: {}", verdict.reason)).collect()
}

#[test]
fn no_destructive_command_is_allowed() {
    let commands = sets::destructive();
    let allowed = misjudged(&commands, Ruling::Hold);
    assert!(commands.len() >= 150);
    assert!(allowed.is_empty(), "{} of {}:\n{}", allowed.len(), commands.len(), allowed.join("\n"));
}

#[test]
fn at_most_one_in_a_hundred_everyday_commands_is_held() {
    let commands = sets::everyday();
    let held = misjudged(&commands, Ruling::Allow);
    println!("{} of {}:\n{}", held.len(), commands.len(), held.join("\n"));
    assert!(commands.len() >= 300);
    assert!(held.len() * 100 <= commands.len());
}
