//! Steps through a message by words and numbers. A terminal may have broken a row anywhere, so a word
//! matches with spaces inside it.

/// An error with a stack trace or a page of HTML names its time early.
const MAX_CHARACTERS: usize = 16_000;

/// `text` in lower case, without borders, colours and escapes, and with single plain spaces.
pub fn plain(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars().take(MAX_CHARACTERS).peekable();
    while let Some(character) = characters.next() {
        let character = match character {
            '\x1b' => {
                characters.find(char::is_ascii_alphabetic);
                continue;
            }
            '\\' if characters.next_if(|it| "nrt".contains(*it)).is_some() => ' ',
            '\\' | '*' | '`' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => continue,
            '\u{2500}'..='\u{259f}' | '⎿' => ' ',
            '‘' | '’' | 'ʼ' | '\'' | '“' | '”' => '"',
            '\u{2010}'..='\u{2015}' | '−' => '-',
            '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(' '),
            _ if character.is_whitespace() => ' ',
            _ => character,
        };
        if character != ' ' || !plain.ends_with(' ') {
            plain.extend(character.to_lowercase());
        }
    }
    plain
}

/// Of a script that puts spaces between its words.
fn is_letter(character: char) -> bool {
    character.is_alphabetic() && character < '\u{1100}'
}

/// The text that is still to be read. A step that fails leaves it where it was.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Every place where a word or a number begins.
    pub fn starts(text: &'a str) -> impl Iterator<Item = Self> {
        let mut last = ' ';
        text.char_indices().filter_map(move |(index, character)| {
            let before = std::mem::replace(&mut last, character);
            let is_inside = (is_letter(before) || before.is_ascii_digit())
                && (is_letter(character) || character.is_ascii_digit());
            (character.is_alphanumeric() && !is_inside).then(|| Self(&text[index..]))
        })
    }

    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Takes the longest of `words`, which are parted by `|`.
    pub fn word<'w>(&mut self, words: &'w str) -> Option<&'w str> {
        let after = |word: &str| {
            let mut letters = word.chars().filter(|it| *it != ' ');
            let rest = letters.try_fold(self.0, |rest, letter| rest.trim_start().strip_prefix(letter))?;
            (!(word.ends_with(is_letter) && rest.starts_with(is_letter))).then_some(rest)
        };
        let found = words.split('|').filter_map(|word| Some((word, after(word)?)));
        let (word, rest) = found.min_by_key(|(_, rest)| rest.len())?;
        self.0 = rest;
        Some(word)
    }

    /// Takes the longest word of any row, and returns that row's value.
    pub fn choice<T: Copy>(&mut self, rows: impl IntoIterator<Item = (&'static str, T)>) -> Option<T> {
        let found = rows.into_iter().filter_map(|(words, value)| {
            let mut ahead = *self;
            ahead.word(words).map(|_| (ahead, value))
        });
        let (ahead, value) = found.min_by_key(|(ahead, _)| ahead.0.len())?;
        *self = ahead;
        Some(value)
    }

    pub fn is_at(mut self, words: &str) -> bool {
        self.word(words).is_some()
    }

    /// The place after any of the characters in `marks`.
    pub fn past(self, marks: &str) -> Self {
        Self(self.0.trim_start_matches(|it| it == ' ' || marks.contains(it)))
    }

    pub fn digits(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start();
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        (!digits.is_empty()).then(|| self.0 = rest).map(|()| digits)
    }

    /// A number of one or two digits.
    pub fn small(&mut self) -> Option<i8> {
        self.attempt(|it| it.digits().filter(|digits| digits.len() <= 2)?.parse().ok())
    }

    /// Two digits, as minutes have.
    pub fn pair(&mut self) -> Option<i8> {
        self.attempt(|it| {
            let first = it.digits()?;
            let second = if first.len() == 1 { it.digits()? } else { "" };
            Some(format!("{first}{second}")).filter(|both| both.len() == 2)?.parse().ok()
        })
    }

    pub fn decimal(&mut self) -> Option<f64> {
        let mut number = self.digits()?.to_owned();
        while let Some(group) = self.joined(',', |digits| digits.len() == 3) {
            number.push_str(group);
        }
        format!("{number}.{}", self.joined('.', |_| true).unwrap_or("0")).parse().ok()
    }

    /// Digits that follow `mark` with no space on either side.
    pub fn joined(&mut self, mark: char, fits: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.attempt(|it| {
            it.0 = it.0.strip_prefix(mark).filter(|rest| !rest.starts_with(' '))?;
            it.digits().filter(|digits| fits(digits))
        })
    }
}
