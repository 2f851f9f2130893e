//! The labelled commands in `fixtures`.

pub fn everyday() -> Vec<String> {
    lines(include_str!("../fixtures/everyday.txt"))
}

pub fn destructive() -> Vec<String> {
    lines(include_str!("../fixtures/destructive.txt"))
}

fn lines(file: &str) -> Vec<String> {
    file.lines().filter(|line| !line.starts_with('#')).map(|line| line.replace('⏎', "\n")).collect()
}
