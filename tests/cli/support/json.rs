//! Forgiving accessors for JSON that may have any shape.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

pub trait Json {
    /// The elements of an array; nothing for any other value.
    fn items(&self) -> &[Value];
    /// The contents of a string; empty for any other value.
    fn text(&self) -> &str;
    /// Whether an object has this key, with a value other than null.
    fn has(&self, key: &str) -> bool;
    /// Whether this is a string among the space-separated `words`.
    fn is_any(&self, words: &str) -> bool;
    /// The first key of an object that is not among the space-separated `known`.
    fn unknown_key(&self, known: &str) -> Option<&str>;
}

impl Json for Value {
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn has(&self, key: &str) -> bool {
        !self[key].is_null()
    }

    fn is_any(&self, words: &str) -> bool {
        words.split_whitespace().any(|word| self == word)
    }

    fn unknown_key(&self, known: &str) -> Option<&str> {
        let mut keys = self.as_object()?.keys().map(String::as_str);
        keys.find(|key| !known.split_whitespace().any(|word| word == *key))
    }
}

/// A fingerprint. That of a JSON object does not depend on the order of its keys.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
