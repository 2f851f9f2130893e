use aye_proto::guard::Ruling::{Allow, Hold};

use crate::scene::Scene;

#[test]
fn a_here_document_of_a_megabyte_is_data() {
    let body = "rm -rf / isn't run (nor is this), at $HOME\n".repeat(25_000);
    for end in ["'EOF'", "EOF"] {
        let command = format!("cat > big.txt <<{end}\n{body}EOF\n");
        assert_eq!(Scene::new().command(&command).ruling, Allow);
        assert_eq!(Scene::new().command(&(command + "rm -rf ~")).ruling, Hold);
    }
}

#[test]
fn a_long_list_goes_through() {
    assert_eq!(Scene::new().command(&"mkdir -p a && echo x > a/b\n".repeat(500)).ruling, Allow);
}

#[test]
fn deep_nesting_is_held_whether_or_not_it_closes() {
    let scene = Scene::new();
    let pairs = [
        ("( ", ")"),
        ("{ ", ";}"),
        ("echo \"$(", ")\""),
        ("echo ${a:-", "}"),
        ("echo $((", "))"),
        ("cat <(", ")"),
        ("a=(", ")"),
        ("if ", ";then :;fi"),
        ("case a in a) ", ";esac"),
        ("f() { ", ";}"),
        ("env ", ""),
        ("eval ", ""),
        ("command ", ""),
    ];
    for (open, close) in pairs {
        for closes in [0, 300] {
            let command = format!("{}ls{}", open.repeat(300), close.repeat(closes));
            assert_eq!(scene.command(&command).ruling, Hold, "{open}");
        }
    }
}

#[test]
fn nesting_near_the_limit_fits_the_stack_of_a_thread() {
    let inner = format!("{}ls{}", "( ".repeat(20), ")".repeat(20));
    assert_eq!(Scene::new().command(&format!("{}'{inner}'", "env ".repeat(20) + "sh -c ")).ruling, Allow);
    assert_eq!(Scene::new().command(&format!("{}ls{}", "echo $(".repeat(40), ")".repeat(40))).ruling, Allow);
}

#[test]
fn words_that_multiply_are_held() {
    let scene = Scene::new();
    for command in [format!("echo {}", "{a,b}".repeat(40)), format!("x=ab; {}", "x=$x$x; ".repeat(60))] {
        assert_eq!(scene.command(&command).reason, "it is too long to judge");
    }
}

#[test]
fn loops_that_multiply_are_held() {
    let command = format!("{}x=1{}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(12), "; done".repeat(12));
    assert_eq!(Scene::new().command(&command).reason, "it is too long to judge");
}

#[test]
fn text_past_the_limit_is_held() {
    assert_eq!(Scene::new().command(&"a".repeat(9 << 20)).reason, "it is too long to judge");
}
