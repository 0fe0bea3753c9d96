//! All that a run says or writes passes through here, and loses its secrets on the way.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use mendbench_files::{BLANK, Redactor};
use mendbench_live::lock;
use serde_json::Value;

use crate::values::{as_bytes, as_non_finite, members};

/// A shorter number is too common to blank wherever it stands.
const LEAST_DIGITS: usize = 4;

/// News from a run, with secrets blanked out.
pub enum Event {
    Step(String),
    Warning(String),
}

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

pub(crate) struct Voice {
    listener: Listener,
    redactor: Mutex<Redactor>,
    warned: Mutex<HashSet<String>>,
}

impl Voice {
    pub fn new(listener: Listener) -> Arc<Voice> {
        Arc::new(Voice { listener, redactor: Redactor::of_environment().into(), warned: Mutex::default() })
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
            Value::Number(_) if secret.to_string().len() >= LEAST_DIGITS => self.conceal(&secret.to_string().into()),
            Value::String(text) => lock(&self.redactor).conceal(text, BLANK),
            _ => {}
        }
    }

    /// From now on, blanks whatever its name or place in `document` marks as a credential.
    pub fn learn(&self, document: &Value) {
        lock(&self.redactor).learn(document);
    }

    pub fn blank(&self, text: &str) -> String {
        lock(&self.redactor).blank(text)
    }

    /// Blanks secrets in texts and numbers, and with `keys` in keys too.
    pub fn blank_value(&self, value: &Value, keys: bool) -> Value {
        let mut blanked = self.as_written(value, keys);
        lock(&self.redactor).blank_json(&mut blanked);
        blanked
    }

    /// With text for what JSON cannot hold, and with `keys` blanked.
    fn as_written(&self, value: &Value, keys: bool) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.as_written(item, keys)).collect(),
            Value::Object(_) if let Some(text) = as_bytes(value).or(as_non_finite(value)) => text.into(),
            Value::Object(members) => (members.iter())
                .map(|(key, value)| (if keys { self.blank(key) } else { key.clone() }, self.as_written(value, keys)))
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
