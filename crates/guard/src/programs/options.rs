//! Splits arguments into options and operands, the way most programs do.

use crate::text::among;

#[derive(Default)]
pub struct Options<'a> {
    /// Each option as `-x` or `--name`, with its value if it has one.
    flags: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// How many operands came before a `--`.
    pub separator: Option<usize>,
}

impl<'a> Options<'a> {
    /// `valued` lists the options that take the next argument as their value.
    pub fn parse(mut args: &'a [String], valued: &str) -> Self {
        let mut options = Self::default();
        loop {
            args = options.read_flags(args, valued);
            let Some((operand, rest)) = args.split_first() else { return options };
            options.operands.push(operand);
            args = rest;
        }
    }

    /// Only the options before the first operand, and the arguments from there on.
    pub fn leading(args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let rest = options.read_flags(args, valued);
        (options, rest)
    }

    fn read_flags(&mut self, mut args: &'a [String], valued: &str) -> &'a [String] {
        while let [arg, rest @ ..] = args {
            if self.separator.is_some() || !arg.starts_with('-') || arg == "-" {
                break;
            }
            args = rest;
            if arg == "--" {
                self.separator = Some(self.operands.len());
            } else if self.read_flag(arg, valued)
                && let ([value, rest @ ..], Some(flag)) = (args, self.flags.last_mut())
            {
                (flag.1, args) = (Some(value.as_str()), rest);
            }
        }
        args
    }

    /// True if the next argument is its value.
    fn read_flag(&mut self, arg: &'a str, valued: &str) -> bool {
        const LONGEST_CLUSTER: usize = 32;
        if arg.starts_with("--") || among(arg, valued) {
            let (name, value) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
            self.flags.push((name.to_owned(), value));
            return value.is_none() && among(name, valued);
        }
        for (at, letter) in arg.char_indices().skip(1).take(LONGEST_CLUSTER) {
            let (name, rest) = (format!("-{letter}"), &arg[at + letter.len_utf8()..]);
            let takes_value = among(&name, valued);
            self.flags.push((name, (takes_value && !rest.is_empty()).then_some(rest)));
            if takes_value {
                return rest.is_empty();
            }
        }
        false
    }

    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(name, _)| among(name, names))
    }

    /// Like `has`, for programs that take the start of a long option, as in `--har` for `--hard`.
    pub fn has_short_for(&self, names: &str) -> bool {
        let abbreviates = |flag: &str| flag.len() > 3 && names.split(' ').any(|name| name.starts_with(flag));
        self.has(names) || self.flags.iter().any(|(flag, _)| abbreviates(flag))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.flags.iter().filter(|(name, _)| among(name, names)).filter_map(|(_, value)| *value).collect()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).pop()
    }

    /// The operand at `index`, or an empty one.
    pub fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).copied().unwrap_or_default()
    }

    pub fn operands_from(&self, index: usize) -> &[&'a str] {
        self.operands.get(index..).unwrap_or_default()
    }
}
