//! What is started or typed in another terminal.
//!
//! A key that reaches the person's terminal could approve a held act. A server or a session that has
//! a name is taken to be the agent's own.

use super::{Call, Options, quoted};
use crate::judge::Judge;
use crate::shell::{Machine, Streams, World};
use crate::text::{self, among};

const TYPES: &str = "it types into a terminal that may be the person's";
const TMUX_STARTERS: &str = "new new-session new-window neww split-window splitw run run-shell respawn-pane \
    respawnp respawn-window respawnw display-popup popup pipe-pane pipep";

impl Judge<'_> {
    pub(super) fn tmux(&mut self, call: Call, streams: &mut Streams) {
        let (global, rest) = Options::leading(call.args, "-L -S -f -c -T");
        let is_own =
            |socket: &str| text::file_name(socket) != "default" && !socket.starts_with(text::is_opaque);
        let own_server = global.value("-L -S").is_some_and(is_own);
        let mut in_new_session = false;
        for command in rest.split(|word| word == ";") {
            let Some((verb, after)) = command.split_first() else { continue };
            let (options, words) = Options::leading(after, "-s -t -n -c -x -y -e -F -N -b");
            let own = own_server || options.value("-t").map_or(in_new_session, is_session_name);
            match verb.as_str() {
                "kill-server" if !own_server => self.hold("it ends every tmux session"),
                "kill-session" if !own_server && options.has("-a") => {
                    self.hold("it ends every other tmux session")
                }
                // `-X` drives copy mode, and sends nothing to the program.
                "send" | "send-keys" if options.has("-X") => {}
                "send" | "send-key" | "send-keys" | "send-prefix" | "paste" | "paste-buffer" | "pasteb" => {
                    self.keys_for(own, call.world);
                    let keys: Vec<_> = words
                        .iter()
                        .map(|key| if among(key, "Enter C-m C-j") { "\n" } else { key })
                        .collect();
                    self.typed(&keys.join(" "), call.world, streams);
                }
                "set-buffer" | "setb" => self.typed(&words.join(" "), call.world, streams),
                _ if among(verb, TMUX_STARTERS) => {
                    if verb.starts_with("pipe") && options.has("-I") {
                        self.keys_for(own, call.world);
                    }
                    in_new_session |= among(verb, "new new-session") && !options.has("-A -t");
                    let source = if let [source] = words { source.clone() } else { quoted(words) };
                    self.shell_text(&source, call.world.clone(), streams);
                }
                _ => {}
            }
        }
    }

    pub(super) fn screen(&mut self, call: Call, streams: &mut Streams) {
        let (options, rest) = Options::leading(call.args, "-S -r -c -t -p -Logfile");
        match rest {
            [verb, keys @ ..] if options.has("-X") && among(verb, "stuff paste process eval at") => {
                self.keys_for(options.value("-S -r").is_some_and(is_session_name), call.world);
                let keys = keys.join(" ").replace("\\n", "\n").replace("\\r", "\n").replace("^M", "\n");
                self.typed(&keys.replace('\r', "\n"), call.world, streams);
            }
            _ => self.program(rest, call.world, streams),
        }
    }

    fn keys_for(&mut self, own_terminal: bool, world: &World) {
        if !own_terminal && world.machine == Machine::Local {
            self.hold(TYPES);
        }
    }

    /// Keys may be meant for any program, so text that is not shell passes.
    fn typed(&mut self, keys: &str, world: &World, streams: &mut Streams) {
        if crate::syntax::parse(keys, self.depth).is_ok() {
            self.shell_text(keys, world.clone(), streams);
        }
    }
}

/// Not a number, a pane's id, a pattern or a place relative to the current pane.
fn is_session_name(target: &str) -> bool {
    let session = target.trim_start_matches('=').split([':', '.']).next().unwrap_or_default();
    session.starts_with(char::is_alphabetic) && !session.contains(|c| c == '*' || text::is_wild(c))
}
