//! All that a run says or writes passes through here, and loses its secrets on the way.

use std::{
    cmp::Reverse,
    collections::HashSet,
    sync::{Arc, Mutex},
};

use mendbench_live::{lock, variables::spellings};
use regex::Regex;
use serde_json::Value;

use crate::values::{as_bytes, as_non_finite, members, repr};

const BLANK: &str = "***";
/// A shorter secret is blanked only where it stands alone, or little text would survive.
const SHORTEST: usize = 4;

/// News from a run, with secrets blanked out.
pub enum Event {
    Step(String),
    Warning(String),
}

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

pub(crate) struct Voice {
    listener: Listener,
    /// The longest first, so that one which holds another goes whole.
    secrets: Mutex<Vec<(String, Option<Regex>)>>,
    warned: Mutex<HashSet<String>>,
}

impl Voice {
    pub fn new(listener: Listener) -> Arc<Voice> {
        Arc::new(Voice { listener, secrets: Mutex::default(), warned: Mutex::default() })
    }

    pub fn tell(&self, message: impl AsRef<str>) {
        (self.listener)(Event::Step(self.blank(message.as_ref())));
    }

    /// Each warning is given once.
    pub fn warn(&self, message: impl AsRef<str>) {
        let message = self.blank(message.as_ref());
        if lock(&self.warned).insert(message.clone()) {
            (self.listener)(Event::Warning(message));
        }
    }

    /// From now on, blanks every text and number inside `secret`.
    pub fn conceal(&self, secret: &Value) {
        match secret {
            Value::Array(items) => items.iter().for_each(|item| self.conceal(item)),
            Value::Object(_) => members(secret).for_each(|(_, value)| self.conceal(value)),
            Value::Number(_) if secret.to_string().len() >= SHORTEST => self.conceal_line(&secret.to_string()),
            Value::String(text) => text.lines().for_each(|line| self.conceal_line(line.trim())),
            _ => {}
        }
    }

    fn conceal_line(&self, line: &str) {
        let in_python = repr(&line.into());
        let in_ascii_json = line.chars().map(|letter| match letter.is_ascii() {
            true => letter.to_string(),
            false => letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        });
        let mut secrets = lock(&self.secrets);
        for form in [line, &in_python[1..in_python.len() - 1], &in_ascii_json.collect::<String>()] {
            // A bracket on a line of its own, as in a JSON key file, gives nothing away.
            let is_telling = form.len() >= SHORTEST || form.contains(char::is_alphanumeric);
            if is_telling && secrets.iter().all(|(known, _)| known != form) {
                let pattern = match form.len() {
                    ..SHORTEST => Regex::new(&format!(r"\b{{start-half}}{}\b{{end-half}}", regex::escape(form))),
                    _ => spellings(form),
                };
                secrets.push((form.into(), pattern.ok()));
            }
        }
        secrets.sort_by_key(|(secret, _)| Reverse(secret.len()));
    }

    pub fn blank(&self, text: &str) -> String {
        lock(&self.secrets).iter().fold(text.into(), |text: String, (secret, pattern)| match pattern {
            Some(pattern) => pattern.replace_all(&text, BLANK).into_owned(),
            None => text.replace(secret, BLANK),
        })
    }

    /// Blanks secrets in texts and numbers, and with `keys` in keys too.
    pub fn blank_value(&self, value: &Value, keys: bool) -> Value {
        let is_secret = |text: String| text.len() >= SHORTEST && lock(&self.secrets).iter().any(|(it, _)| *it == text);
        match value {
            Value::String(text) => self.blank(text).into(),
            Value::Number(number) if is_secret(number.to_string()) => BLANK.into(),
            Value::Array(items) => items.iter().map(|item| self.blank_value(item, keys)).collect(),
            Value::Object(_) if let Some(text) = as_non_finite(value) => text.into(),
            Value::Object(_) if let Some(text) = as_bytes(value) => self.blank(text).into(),
            Value::Object(members) => (members.iter())
                .map(|(key, value)| (if keys { self.blank(key) } else { key.clone() }, self.blank_value(value, keys)))
                .collect(),
            other => other.clone(),
        }
    }
}

/// The `secrets` of an experiment with every literal blanked, whether or not the run has used it.
pub(crate) fn without_literals(secrets: &Value) -> Value {
    match secrets {
        Value::Object(_) if secrets["type"] == "env" || secrets["type"] == "vault" => (members(secrets))
            .map(|(key, value)| (key.clone(), if key == "default" { BLANK.into() } else { value.clone() }))
            .collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), without_literals(value))).collect(),
        Value::Null => Value::Null,
        _ => BLANK.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_blanked_in_every_spelling_and_a_short_one_only_alone() {
        let voice = Voice::new(Arc::new(|_| ()));
        voice.conceal(
            &json!({ "a": { "long": "pä'ss\"word", "short": "ab", "pin": 123456, "pem": "line one\nline two" } }),
        );
        for spelling in
            ["pä'ss\"word", r#"pä\'ss"word"#, r#"p\u00e4'ss\"word"#, "p%C3%A4%27ss%22word", "ab", "line two"]
        {
            assert_eq!(voice.blank(&format!("about {spelling}.")), "about ***.");
        }
        assert_eq!(voice.blank_value(&json!({ "123456": [123456, 200] }), true), json!({ "***": ["***", 200] }));
    }
}
