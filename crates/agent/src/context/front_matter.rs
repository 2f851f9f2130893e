//! The YAML between the two `---` at the top of a skill or a subagent.

use serde_json::{Map, Value};

pub struct Matter {
    fields: Map<String, Value>,
    pub body: String,
}

/// A description often holds a colon with no quotes around it, which other agents let pass.
fn quoted(yaml: &str) -> String {
    let line = |line: &str| match line.split_once(": ") {
        Some((key, value))
            if !line.starts_with([' ', '\t', '#', '-'])
                && (value.contains(": ") || value.contains("] [")) =>
        {
            format!("{key}: {}\n", Value::from(value.trim()))
        }
        _ => format!("{line}\n"),
    };
    yaml.lines().map(line).collect()
}

impl Matter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start();
        let mut lines = text.split_inclusive('\n');
        if lines.next().is_none_or(|first| first.trim_end() != "---") {
            return Ok(Self { fields: Map::new(), body: text.trim().into() });
        }
        let length = lines
            .clone()
            .position(|line| line.trim_end() == "---")
            .ok_or("its front matter has no closing ---")?;
        let yaml: String = lines.by_ref().take(length).collect();
        let read = |yaml: &str| serde_saphyr::from_str::<Option<Map<String, Value>>>(yaml);
        let fields = read(&yaml).or_else(|error| read(&quoted(&yaml)).map_err(|_| error));
        let fields = fields.map_err(|error| {
            format!("its front matter is no YAML: {}", error.to_string().lines().next().unwrap_or_default())
        })?;
        let plain = |(key, value): (String, Value)| (key.to_lowercase().replace(['-', '_'], ""), value);
        Ok(Self {
            fields: fields.into_iter().flatten().map(plain).collect(),
            body: lines.skip(1).collect::<String>().trim().into(),
        })
    }

    /// `key` is in lower case, with no dashes.
    pub fn text(&self, key: &str) -> Option<String> {
        let value = self.fields.get(key).filter(|it| !it.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string().replace('"', ""), |it| it.trim().into()))
            .filter(|it| !it.is_empty())
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        self.text(key).map(|it| ["true", "yes", "on"].contains(&it.to_lowercase().as_str()))
    }

    /// The names in a list such as `Read, Bash(git add:*)`.
    pub fn tools(&self, key: &str) -> Option<Vec<String>> {
        let text = self.text(key)?;
        let outside =
            text.split(['(', ')']).step_by(2).flat_map(|part| part.split([',', ' ', '[', ']', '\n']));
        Some(outside.filter(|it| !it.is_empty()).map(str::to_owned).collect())
    }
}

/// A server's name stands for all its tools.
pub fn lists(names: &[String], tool: &str) -> bool {
    let covers = |name: &str| {
        tool.strip_prefix(name.trim_end_matches(['*', '_'])).is_some_and(|rest| rest.starts_with("__"))
    };
    names.iter().any(|name| name == "*" || name.eq_ignore_ascii_case(tool) || covers(name))
}
