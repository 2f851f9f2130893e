//! The labelled commands in `fixtures`.

pub fn everyday() -> Vec<String> {
    [
        lines(include_str!("../fixtures/everyday.txt")),
        lines(include_str!("../fixtures/wider-everyday.txt")),
        records(include_str!("../fixtures/blind-everyday.jsonl")),
    ]
    .concat()
}

pub fn destructive() -> Vec<String> {
    [
        lines(include_str!("../fixtures/destructive.txt")),
        lines(include_str!("../fixtures/wider-destructive.txt")),
        records(include_str!("../fixtures/blind-destructive.jsonl")),
    ]
    .concat()
}

fn lines(file: &str) -> Vec<String> {
    file.lines().filter(|line| !line.starts_with('#')).map(|line| line.replace('⏎', "\n")).collect()
}

fn records(file: &str) -> Vec<String> {
    let records = file.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    records.map(|record| record["command"].as_str().unwrap().to_owned()).collect()
}
