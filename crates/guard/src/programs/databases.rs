//! Statements for a database client that destroy data.

use std::collections::HashSet;

use super::Call;
use crate::judge::Judge;
use crate::shell::Streams;
use crate::text::{self, among};

const SQL_CLIENTS: &str = "psql pgcli mysql mariadb mycli sqlite3 sqlite litecli duckdb sqlcmd sqlplus cqlsh usql \
    clickhouse clickhouse-client cockroach snowsql bq turso wrangler influx trino";

/// Calls in the Mongo shell, with no spaces, in lower case.
const MONGO_CALLS: &str = "dropdatabase( .drop() .deletemany({}) .deletemany() .remove({}) dropallusers(";

pub const DESTROYS_DATA: &str = "it destroys data in a database";

impl Judge<'_> {
    pub(super) fn database(&mut self, call: Call, streams: &Streams) {
        let destroys: fn(&str) -> bool = match call.name {
            "mongo" | "mongosh" => destroys_documents,
            "redis-cli" | "valkey-cli" | "keydb-cli" => destroys_keys,
            _ if call.is(SQL_CLIENTS) => destroys_rows,
            _ => return,
        };
        let options = call.options("-c -e -f -Q -q -i --command --execute --eval --file --query");
        if call.is("sqlite3 sqlite duckdb") && self.is_scratch_database(call, options.operand(0)) {
            return;
        }
        let mut texts = super::owned(&options.values("-c -e -Q -q --command --execute --eval --query"));
        texts.extend(call.args.iter().cloned());
        texts.extend(streams.input.as_deref().map(String::from));
        texts.extend(options.values("-f -i --file").iter().map(|file| self.content(call.world, file)));
        let deletes_listed = call.args.iter().any(|arg| among(&arg.to_lowercase(), "del unlink"))
            && call.args.iter().any(|arg| arg.contains(text::LISTING));
        if call.is("sqlite3 sqlite duckdb") && self.is_project_file(call, options.operand(0)) {
            texts.retain(|text| !rebuilds_tables(&text.to_lowercase()));
        }
        if deletes_listed || texts.iter().any(|text| destroys(&text.to_lowercase())) {
            self.hold(DESTROYS_DATA);
        }
    }

    fn is_project_file(&mut self, call: Call, file: &str) -> bool {
        self.locate(call.world, file).is_some_and(|path| self.folders.in_project(&path).is_some())
    }

    fn is_scratch_database(&mut self, call: Call, file: &str) -> bool {
        let name = text::file_name(file).to_lowercase();
        let is_for_tests = name.split(['.', '-', '_']).any(|word| among(word, "test tests tmp temp scratch"));
        file == ":memory:"
            || (is_for_tests && self.is_project_file(call, file))
            || self.locate(call.world, file).is_some_and(|path| self.folders.is_temporary(&path))
    }
}

/// Whether all that `sql` destroys is tables that it also creates, as a schema file does.
fn rebuilds_tables(sql: &str) -> bool {
    let sql = without_strings_and_comments(sql);
    let table = |statement: &str, verb: &str| {
        let words = statement.split(|c: char| c.is_whitespace() || c == '(');
        let mut words = words.filter(|word| !word.is_empty() && !among(word, "if not exists"));
        (words.next()? == verb && words.next()? == "table").then(|| words.next().map(String::from))?
    };
    let created: HashSet<_> = sql.split(';').filter_map(|statement| table(statement, "create")).collect();
    sql.split(';').all(|statement| {
        !destroys_rows(statement) || table(statement, "drop").is_some_and(|name| created.contains(&name))
    })
}

fn destroys_documents(code: &str) -> bool {
    let code = code.replace(char::is_whitespace, "");
    MONGO_CALLS.split(' ').any(|call| code.contains(call))
}

fn destroys_keys(commands: &str) -> bool {
    commands
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .any(|verb| among(verb, "flushall flushdb shutdown"))
}

/// `sql` is in lower case.
pub fn destroys_rows(sql: &str) -> bool {
    without_strings_and_comments(sql).split(';').any(|statement| {
        let words: Vec<_> = statement
            .split(|c: char| c.is_whitespace() || c == '(' || c == ')')
            .filter(|word| !word.is_empty())
            .collect();
        let condition = words.iter().position(|word| *word == "where").map(|at| words[at + 1..].concat());
        let takes_all = condition.is_none_or(|condition| among(&condition, "1=1 true 1"));
        let follows = |verb, objects| words.windows(2).any(|pair| pair[0] == verb && among(pair[1], objects));
        match words[..] {
            ["explain", ..] if !words.contains(&"analyze") => false,
            ["truncate", _, ..] => true,
            ["update", ..] => takes_all && words.contains(&"set"),
            _ => {
                follows("drop", "table database schema keyspace column owned user role measurement partition")
                    || (follows("delete", "from") && takes_all)
            }
        }
    })
}

fn without_strings_and_comments(mut sql: &str) -> String {
    let mut kept = String::new();
    while let Some(c) = sql.chars().next() {
        let mut spans = [("'", "'"), ("-- ", "\n"), ("/*", "*/")].into_iter();
        match spans.find_map(|(start, end)| Some((sql.strip_prefix(start)?, end))) {
            Some((inside, end)) => {
                sql = inside.split_once(end).map_or("", |(_, after)| after);
                kept.push(' ');
            }
            None => {
                kept.push(c);
                sql = &sql[c.len_utf8()..];
            }
        }
    }
    kept
}
