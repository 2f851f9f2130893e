//! What a tool is: its schema, and the command line that its arguments stand for.

use serde_json::{Map, Value, json};

/// Under the minute after which some CLIs give up on a tool.
const DEFAULT_TIMEOUT: &str = "50s";

pub struct Tool {
    pub name: &'static str,
    pub command: &'static str,
    pub about: &'static str,
    pub params: &'static [Param],
    pub only_reads: bool,
}

#[derive(Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub about: &'static str,
    pub shape: Shape,
    /// Otherwise it is the flag of its name.
    pub is_positional: bool,
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Text,
    List,
    Count,
    Switch,
    /// Text with a default. It counts only if the tool waits.
    Timeout,
}

impl Shape {
    fn schema(self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::List => json!({"type": "array", "items": {"type": "string"}}),
            Self::Count => json!({"type": "integer", "minimum": 0}),
            Self::Switch => json!({"type": "boolean"}),
            Self::Timeout => json!({"type": "string", "default": DEFAULT_TIMEOUT}),
        }
    }

    /// `Err` says what the value should have been.
    fn texts(self, value: &Value) -> Result<Vec<String>, &'static str> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let one = |text: Option<String>| text.map(|text| vec![text]);
        match self {
            Self::Timeout if value.is_null() => Ok(vec![DEFAULT_TIMEOUT.into()]),
            _ if value.is_null() => Ok(Vec::new()),
            Self::Text => one(text(value)).ok_or("a string"),
            Self::Timeout => one(text(value)).ok_or("a string such as \"90s\" or \"5m\""),
            Self::Count => one(value.as_u64().map(|it| it.to_string())).ok_or("a whole number, 0 or more"),
            Self::Switch => value.as_bool().map(|on| vec![String::new(); on.into()]).ok_or("true or false"),
            Self::List => {
                value.as_array().and_then(|list| list.iter().map(text).collect()).ok_or("a list of strings")
            }
        }
    }
}

impl Tool {
    pub fn schema(&self) -> Map<String, Value> {
        let property = |param: &Param| {
            let mut schema = param.shape.schema();
            schema["description"] = param.about.into();
            (param.name, schema)
        };
        let required = self.params.iter().filter(|param| param.is_required).map(|param| param.name);
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), self.params.iter().map(property).collect()),
            ("required".into(), required.collect()),
            ("additionalProperties".into(), false.into()),
        ])
    }

    /// No value can become a flag: each follows `=` or `--`.
    pub fn argv(&self, given: &Map<String, Value>) -> Result<Vec<String>, String> {
        let has = |name: &str| self.params.iter().any(|param| param.name == name);
        if let Some(name) = given.keys().find(|name| !has(name)) {
            return Err(self.refusal(&format!("there is no argument `{name}`")));
        }
        let waits = !has("wait") || given.get("wait") == Some(&Value::Bool(true));
        let mut argv: Vec<String> = self.command.split(' ').map(str::to_owned).collect();
        let mut positionals = vec!["--".to_owned()];
        for param in self.params.iter().filter(|param| waits || param.shape != Shape::Timeout) {
            let name = param.name;
            let texts = param.shape.texts(given.get(name).unwrap_or(&Value::Null));
            let texts = texts.map_err(|wanted| format!("`{name}` must be {wanted}"))?;
            if texts.is_empty() && param.is_required {
                return Err(self.refusal(&format!("`{name}` is missing")));
            }
            let flag = format!("--{}", name.replace('_', "-"));
            for text in texts {
                match param.shape {
                    _ if text.contains('\0') => {
                        return Err(format!("`{name}` must not hold a NUL character"));
                    }
                    // A lone dash would stand for stdin.
                    _ if param.is_positional && text == "-" => positionals.push("- ".into()),
                    _ if param.is_positional => positionals.push(text),
                    Shape::Switch => argv.push(flag.clone()),
                    _ => argv.push(format!("{flag}={text}")),
                }
            }
        }
        Ok([argv, positionals].concat())
    }

    fn refusal(&self, why: &str) -> String {
        let names: Vec<&str> = self.params.iter().map(|param| param.name).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        format!("{why}; {} takes {names}", self.name)
    }
}
