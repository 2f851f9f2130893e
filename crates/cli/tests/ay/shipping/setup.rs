use aye_testkit::{Lab, assert_has};

use crate::AY;

#[test]
fn it_adds_its_own_twice_over_and_takes_back_only_those() {
    let lab = Lab::new(AY);
    let (bin, completions) =
        (lab.path("home/.local/bin"), "home/.local/share/bash-completion/completions/ay");
    lab.write("home/.local/bin/cy", "theirs");
    std::os::unix::fs::symlink("nowhere", bin.join("ye")).unwrap();
    for _ in 0..2 {
        let (status, _, stderr) = lab.call(&["setup", "--dir", bin.to_str().unwrap()]);
        assert!(status == 0 && stderr.matches("someone else's").count() == 2, "{stderr}");
    }
    assert_has(&lab.read("home/.local/share/man/man1/ay-todo-new.1"), &[".TH", "criteria"]);
    let mut bash = lab.command("bash");
    bash.args(["-c", &format!("source $LAB/{completions}; COMP_WORDS=(ay loop --done); COMP_CWORD=2; _ay ay --done loop; echo $COMPREPLY")]);
    assert_eq!(lab.run(bash).1, "--done-when\n");

    lab.write(completions, "edited");
    lab.ok(&["setup", "--undo"]);
    let mut find = lab.command("sh");
    find.args(["-c", "cd ~/.local; find . ! -type d | sort"]);
    assert_eq!(lab.run(find).1, "./bin/cy\n./bin/ye\n./share/bash-completion/completions/ay\n");
    assert_eq!(lab.read("home/.local/bin/cy"), "theirs");
}

#[test]
fn it_says_when_another_tool_comes_first_on_the_path() {
    let lab = Lab::new(AY);
    lab.script("cy", "");
    let (status, _, stderr) = lab.call(&["setup", "--dir=~/names"]);
    assert!(status == 0 && stderr.matches("your PATH leads to").count() == 1, "{stderr}");
    assert!(lab.path("home/names/cy").exists());
}
