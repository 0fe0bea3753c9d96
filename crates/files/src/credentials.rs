//! Recognises a credential by its name or its place: in a key, a variable, a flag, a header or a URL.

mod names;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

pub use self::names::{is_credential, is_word, names_credential, names_password};
use self::names::{is_written, looks_generated};

// These are compiled at every start of a run, and patterns in ASCII compile far faster.
static URL_USER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://([^/ \t\r\n"?#]+)@"#));
/// `name=`, `name:`, `"name":` or `--name `, up to the value.
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(-*[A-Za-z][A-Za-z0-9_.-]*)(=|\\?["']? *: *| +)(\\?["'])?"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A credential that is written in a document.
#[derive(Debug, PartialEq)]
pub struct Credential {
    /// The keys and indices that lead to the value that holds it.
    pub path: Vec<String>,
    pub secret: String,
}

/// Every credential in a document. A reference to one, such as `${token}`, is none.
pub fn credentials_in(document: &Value) -> Vec<Credential> {
    let mut found = Vec::new();
    search(document, Label::None, &mut Vec::new(), &mut found);
    found
}

/// What the surroundings of a value say about it.
#[derive(Clone, Copy)]
enum Label<'a> {
    None,
    Key(&'a str),
    /// The word before it in a command.
    Flag(&'a str),
    /// It is the data of a Kubernetes Secret.
    Secret,
}

fn search(value: &Value, label: Label, path: &mut Vec<String>, found: &mut Vec<Credential>) {
    let mut descend = |step: String, value: &Value, label: Label| {
        path.push(step);
        search(value, label, path, found);
        path.pop();
    };
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                descend(key.clone(), member, label_of_member(value, key, label));
            }
        }
        Value::Array(items) => {
            let mut previous = None;
            for (index, item) in items.iter().enumerate() {
                descend(index.to_string(), item, previous.map_or(label, Label::Flag));
                previous = item.as_str().filter(|word| word.starts_with('-'));
            }
        }
        Value::String(_) | Value::Number(_) => {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            let secrets = secrets_in_value(&text, label).into_iter();
            found.extend(secrets.map(|secret| Credential { path: path.clone(), secret: text[secret].into() }));
        }
        Value::Null | Value::Bool(_) => {}
    }
}

fn label_of_member<'a>(map: &'a Value, key: &'a str, of_map: Label<'a>) -> Label<'a> {
    match key {
        _ if matches!(of_map, Label::Secret) => Label::Secret,
        "data" | "stringData" if map["kind"] == "Secret" => Label::Secret,
        // A container's variable.
        "value" if let Some(name) = map["name"].as_str() => Label::Key(name),
        "default" => of_map,
        _ if key.starts_with('-') => Label::Flag(key),
        _ => Label::Key(key),
    }
}

fn secrets_in_value(text: &str, label: Label) -> Vec<Range<usize>> {
    let whole = match label {
        Label::None => None,
        Label::Secret => is_written(text).then_some(0..text.len()),
        Label::Key(name) => secret_of(name, text),
        Label::Flag(flag) => secret_after_flag(flag, text),
    };
    whole.map_or_else(|| secrets_in_text(text), |whole| vec![whole])
}

/// The secret part of a value of this name, which leaves out the scheme in `Bearer abc`.
fn secret_of(name: &str, value: &str) -> Option<Range<usize>> {
    let start = scheme_length(value);
    is_credential(name, &value[start..]).then_some(start..value.len())
}

fn scheme_length(value: &str) -> usize {
    let is_scheme = |word: &str| ["bearer", "basic", "token"].iter().any(|scheme| scheme.eq_ignore_ascii_case(word));
    value.split_once(' ').filter(|(word, _)| is_scheme(word)).map_or(0, |(scheme, _)| scheme.len() + 1)
}

fn secret_after_flag(flag: &str, value: &str) -> Option<Range<usize>> {
    if value.starts_with('-') || flag.starts_with("--no-") || flag.contains(['=', ' ']) {
        return None;
    }
    if !matches!(flag, "-u" | "--user") {
        return secret_of(flag, value);
    }
    // curl takes a password here, and Docker a group.
    let (user, password) = value.split_once(':')?;
    let is_group = is_word(password) || password.parse::<u32>().is_ok();
    (is_written(password) && !is_group && !password.starts_with("//")).then_some(user.len() + 1..value.len())
}

/// Where a line of a command, a URL, a request's body or a message holds credentials. They may overlap.
pub(crate) fn secrets_in_text(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter(private_key(text));
    if text.contains("://") {
        for user in URL_USER.captures_iter(text).filter_map(|captures| captures.get(1)) {
            match user.as_str().split_once(':') {
                Some((name, password)) if is_written(password) => found.push(user.start() + name.len() + 1..user.end()),
                None if looks_generated(user.as_str()) => found.push(user.range()),
                _ => {}
            }
        }
    }
    if text.contains(['=', ':', ' ']) {
        for label in LABEL.captures_iter(text) {
            let start = label.get_match().end();
            let quote = label.get(3).map(|quote| quote.as_str());
            let secret = secret_after_label(&label[1], &label[2], quote, &text[start..]);
            found.extend(secret.map(|secret| start + secret.start..start + secret.end));
        }
    }
    found
}

fn secret_after_label(name: &str, sign: &str, quote: Option<&str>, rest: &str) -> Option<Range<usize>> {
    /// Keeps the search linear in a long text without spaces.
    const LONGEST: usize = 4096;
    let is_spaced = sign.trim().is_empty();
    let is_flag = name.starts_with('-');
    let is_bearer = name.eq_ignore_ascii_case("bearer");
    if is_spaced && !is_flag && !is_bearer {
        return None;
    }
    let rest = &rest[..rest.floor_char_boundary(LONGEST)];
    let scheme = scheme_length(rest);
    let length = match quote {
        Some(quote) => rest.find(quote),
        None => rest[scheme..].find(|it: char| it.is_whitespace() || "&;\"'`".contains(it)).map(|end| scheme + end),
    };
    let mut value = &rest[..length.unwrap_or(rest.len())];
    if quote.is_none() && !value.contains("${") {
        value = value.trim_end_matches([',', '}', '\\']);
    }
    if is_bearer {
        return looks_generated(value).then_some(0..value.len());
    }
    if is_spaced {
        return secret_after_flag(name, value);
    }
    // As in `invalid token: expired`, or in an address such as `token:8080/health`.
    let is_bare_colon = sign != "=" && quote.is_none();
    if is_bare_colon && (is_word(value) || (sign == ":" && !looks_generated(value) && scheme == 0)) {
        return None;
    }
    secret_of(name, value)
}

fn private_key(text: &str) -> Option<Range<usize>> {
    const MARK: &str = "PRIVATE KEY-----";
    let start = text.find(MARK)? + MARK.len();
    let end = text[start..].find("-----END").map_or(text.len(), |length| start + length);
    is_written(&text[start..end]).then_some(start..end)
}
