//! `ay skill`

use aye_proto::status;

use crate::ui;

const SKILL: &str = include_str!("skill.md");

pub fn run() -> i32 {
    ui::out(SKILL);
    status::DONE
}

#[cfg(test)]
mod tests {
    use aye_pilot::profile::Library;
    use clap::{CommandFactory, Parser};

    use super::SKILL;
    use crate::Ay;
    use crate::commands::launch::options::{Options, part};

    #[test]
    fn every_command_line_parses() {
        let quoted = SKILL.split('`').filter(|span| !span.contains('\n'));
        let lines: Vec<&str> = SKILL.lines().chain(quoted).filter(|line| line.starts_with("ay ")).collect();
        assert!(lines.len() > 15);
        for line in lines {
            let words = shlex::split(line).unwrap();
            match Library::default().load(&words[1]) {
                Ok(profile) => {
                    let parted = part(&words[2..], &profile.args, &Options::command());
                    assert_eq!(parted.theirs.len(), 1, "only the prompt is left of {line}");
                    Options::try_parse_from([&words[..1], &parted.ours].concat()).expect(line);
                }
                Err(_) => drop(Ay::try_parse_from(&words).expect(line)),
            }
        }
    }
}
