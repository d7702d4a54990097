//! What can be told of a schema from its keywords alone.

use anyhow::{Result, bail};
use serde_json::{Map, Value};

const NOTES: &[&str] = &["title", "description", "default"];
/// Constraints that hold no schema, and mean the same in every draft.
#[rustfmt::skip]
const SIMPLE: &[&str] = &[
    "type", "required", "enum", "const", "pattern", "minimum", "maximum", "minLength", "maxLength",
    "minItems", "maxItems", "minProperties", "maxProperties", "multipleOf", "uniqueItems",
];
#[rustfmt::skip]
const OTHER: &[&str] = &[
    "properties", "additionalProperties", "patternProperties", "propertyNames", "items", "contains",
    "prefixItems", "unevaluatedProperties", "unevaluatedItems", "allOf", "anyOf", "oneOf", "not",
    "if", "$ref", "$dynamicRef", "format", "exclusiveMinimum", "exclusiveMaximum", "dependencies",
    "dependentRequired", "dependentSchemas",
];

pub fn means_the_same_in_draft_7(schema: &Value) -> bool {
    let is_plain = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(fields)) => fields.values().all(means_the_same_in_draft_7),
        ("items" | "additionalProperties", inner) => means_the_same_in_draft_7(inner),
        (keyword, _) => SIMPLE.contains(&keyword) || NOTES.contains(&keyword),
    };
    schema.is_boolean() || schema.as_object().is_some_and(|keywords| keywords.iter().all(is_plain))
}

/// Unknown keywords are ignored, so an example of the answer is a schema that checks nothing.
pub fn refuse_example(schema: Value) -> Result<Value> {
    let keys = || schema.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    if !keys().any(|key| SIMPLE.contains(&key) || OTHER.contains(&key))
        && let Some(key) = keys().find(|key| !NOTES.contains(key) && !key.starts_with('$'))
    {
        bail!(
            "'{key}' is not a JSON Schema keyword, so nothing would be checked; write a schema, or a list like 'name, age int'"
        );
    }
    Ok(schema)
}
