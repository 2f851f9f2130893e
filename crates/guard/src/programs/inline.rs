//! Plain harm in a few lines of Python, JavaScript, Perl, Ruby or the like.
//!
//! This is no parser for any of them. It finds calls by name and works out simple arguments,
//! and what it cannot work out passes, as a script file would.

use std::collections::HashMap;

use super::shells::RUNS_DOWNLOAD;
use super::{Call, databases};
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::Streams;
use crate::text::{self, FETCHED, NAME, among};

const FILE_CALLS: &[(&str, Access)] = &[
    (
        "rmtree remove removedirs unlink rmdir rm rmSync unlinkSync rmdirSync removeSync rimraf emptyDirSync",
        Access::Delete,
    ),
    ("rm_rf rm_r rm_f remove_tree remove_dir remove_entry delete", Access::Delete),
    ("rename renameSync move mv", Access::Move),
    ("write_text write_bytes writeFile writeFileSync truncate truncateSync file_put_contents", Access::Write),
    ("appendFile appendFileSync", Access::Append),
    ("open read read_text read_bytes readFile readFileSync file_get_contents", Access::Read),
];
/// Lists, maps and routers have these too, so they count only on one of `FILE_MODULES`.
const COMMON_METHODS: &str = "remove delete move rename rm";
const FILE_MODULES: &str = "os shutil fs fse fsp promises File FileUtils Dir Deno";
const SHELL_CALLS: &str = "system popen Popen run call check_call check_output getoutput exec execSync execFile \
    execFileSync spawn spawnSync shell_exec passthru execute qx script";
const DOWNLOAD_CALLS: &str = "urlopen fetch requests httpx";
const HOME_NAMES: &str = "home homedir HOME";
const FOLDER_NAMES: &str = "getcwd cwd pwd";

/// Tokens that are looked at for one call.
const REACH: usize = 64;

#[derive(PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Backticks(&'a str),
    Sign(char),
}

use Token::{Backticks, Name, Sign, Text};

impl Judge<'_> {
    pub(super) fn inline_code(&mut self, call: Call, code: &str, input: &str) {
        if code.contains(FETCHED) {
            self.hold(RUNS_DOWNLOAD);
        }
        let tokens = tokens(code, call.is("node nodejs bun deno tsx ts-node"));
        let downloads = |tokens: &[Token]| {
            tokens.iter().any(|token| matches!(token, Name(name) if among(name, DOWNLOAD_CALLS)))
        };
        let (mut world, input_is_fetched) = (call.world.clone(), input.contains(FETCHED));
        let (mut variables, in_memory) = (HashMap::new(), code.contains(":memory:"));
        for (at, token) in tokens.iter().enumerate() {
            if at % 16 == 0 && !self.spend(1) {
                return;
            }
            let call = Call { world: &world, ..call };
            let after = &tokens[at + 1..tokens.len().min(at + REACH)];
            let name = match token {
                Name(name) => *name,
                Backticks(source) if call.is("perl ruby php") => {
                    self.shell_out(call, source);
                    continue;
                }
                _ => continue,
            };
            if let [Sign('='), value @ ..] = after {
                let path = self.path_in(call, until(value, ";\n,"), &variables);
                variables.insert(name, path);
                continue;
            }
            let arguments = until(after.strip_prefix(&[Sign('(')]).unwrap_or(after), ";\n");
            let texts = || {
                arguments.iter().filter_map(|token| {
                    if let Text(text) | Backticks(text) = token { Some(*text) } else { None }
                })
            };
            let on_object = at > 0 && tokens[at - 1] == Sign('.');
            if among(name, "exec eval") && (downloads(arguments) || (input_is_fetched && !on_object)) {
                self.hold(RUNS_DOWNLOAD);
            }
            if among(name, "execute executescript exec query")
                && !in_memory
                && texts().any(|sql| databases::destroys_rows(&sql.to_lowercase()))
            {
                self.hold(databases::DESTROYS_DATA);
            }
            if among(name, SHELL_CALLS) {
                let is_list = arguments.contains(&Sign('['))
                    || texts().next().is_some_and(|first| !first.contains(' '));
                let words: Vec<_> = texts().map(|word| self.with_home(word)).collect();
                match words.first() {
                    Some(_) if is_list => {
                        self.program(&words, call.world, &mut Streams::reading(Some("".into())))
                    }
                    Some(source) => self.shell_out(call, source),
                    None => {}
                }
            }
            if name == "chdir"
                && let Some(folder) = self.path_in(call, arguments, &variables)
            {
                world = world.in_folder(&folder);
                continue;
            }
            let Some((_, access)) = FILE_CALLS.iter().find(|(names, _)| among(name, names)) else { continue };
            if among(name, COMMON_METHODS)
                && matches!(&tokens[..at], [.., Name(owner), Sign('.')] if !among(owner, FILE_MODULES))
            {
                continue;
            }
            // `Path(…).unlink()` has its path in front.
            let is_method = on_object && (arguments.is_empty() || name.starts_with("write_"));
            let subject = if is_method {
                receiver(&tokens[at.saturating_sub(REACH)..at])
            } else {
                until(arguments, ",")
            };
            if let Some(path) = self.path_in(call, subject, &variables) {
                let writes =
                    name == "open" && texts().skip(1).any(|mode| among(mode, "w wb w+ a ab a+ r+ > >>"));
                self.touch(call.world, if writes { Access::Write } else { *access }, &path);
            }
        }
    }

    fn shell_out(&mut self, call: Call, source: &str) {
        if crate::syntax::parse(source, self.depth).is_ok() {
            self.without_doubts(|judge| {
                judge.shell_text(source, call.world.clone(), &mut Streams::default())
            });
        }
    }

    fn with_home(&self, path: &str) -> String {
        let rest = ["~", "$HOME", "$ENV{HOME}", "${process.env.HOME}", "${os.homedir()}"]
            .iter()
            .find_map(|home| text::below(path, home));
        rest.map_or(path.to_owned(), |rest| text::join(&self.folders.home, rest))
    }

    /// Joins the strings and known variables in an expression as the parts of a path.
    fn path_in(
        &self,
        call: Call,
        tokens: &[Token],
        variables: &HashMap<&str, Option<String>>,
    ) -> Option<String> {
        let mut parts = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            match token {
                Name(name) if variables.contains_key(name) => match &variables[name] {
                    Some(path) => parts.push(path.clone()),
                    None if parts.is_empty() => return None,
                    None => parts.push(NAME.into()),
                },
                Name(name) | Text(name)
                    if *name == "HOME" || matches!(token, Name(_)) && among(name, HOME_NAMES) =>
                {
                    parts.push(self.folders.home.clone());
                }
                Name(name) if among(name, FOLDER_NAMES) => parts.push(call.world.folder.clone()),
                Name(name) if among(name, "tmpdir gettempdir mkdtemp mkdtempSync __dirname __file__") => {
                    return None;
                }
                Text(module) if at > 1 && tokens[at - 2] == Name("require") && !module.contains('/') => {}
                Text(part) | Backticks(part) => parts.push(self.with_home(part)),
                Name(_) if at > 0 && [Sign(','), Sign('/'), Sign('+')].contains(&tokens[at - 1]) => {
                    parts.push(NAME.into())
                }
                // What is added to an unknown start is no path of its own.
                Sign('+' | ',') if parts.is_empty() => return None,
                _ => {}
            }
        }
        let fits = parts.iter().map(String::len).sum::<usize>() < crate::limits::PATH;
        (fits && !parts.is_empty()).then(|| parts.join("/"))
    }
}

/// The tokens before the first of `stops` outside brackets, or before a bracket that was not opened.
fn until<'t, 'a>(tokens: &'t [Token<'a>], stops: &str) -> &'t [Token<'a>] {
    let mut open = 0;
    let end = tokens.iter().position(|token| {
        let Sign(sign) = token else { return false };
        open += i32::from("([{".contains(*sign)) - i32::from(")]}".contains(*sign));
        open < 0 || (open == 0 && stops.contains(*sign))
    });
    &tokens[..end.unwrap_or(tokens.len())]
}

/// The expression that `tokens` end with.
fn receiver<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut closed = 0;
    let start = tokens.iter().rposition(|token| {
        let Sign(sign) = token else { return false };
        closed += i32::from(")]}".contains(*sign)) - i32::from("([{".contains(*sign));
        closed < 0 || (closed == 0 && ";\n=:,".contains(*sign))
    });
    &tokens[start.map_or(0, |at| at + 1)..]
}

fn tokens(mut code: &str, is_javascript: bool) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| code.starts_with(quote));
        let length = if let Some(quote) = quote {
            let inside = &code[quote.len()..];
            let end = inside
                .match_indices(quote)
                .find(|(at, _)| !inside[..*at].ends_with('\\'))
                .map_or(inside.len(), |(at, _)| at);
            tokens.push(if quote == "`" { Backticks(&inside[..end]) } else { Text(&inside[..end]) });
            code.len().min(end + 2 * quote.len())
        } else if code.starts_with(if is_javascript { "//" } else { "#" }) {
            code.find('\n').unwrap_or(code.len())
        } else if text::is_identifier_char(first) {
            let end = code.find(|c| !text::is_identifier_char(c)).unwrap_or(code.len());
            tokens.push(Name(&code[..end]));
            end
        } else {
            tokens.extend((first != ' ').then_some(Sign(first)));
            first.len_utf8()
        };
        code = &code[length..];
    }
    tokens
}
