//! JSON Schemas: for answers, and for the arguments of declared tools.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use crate::outcome::{Code, OrFail};
use crate::text::{read_file, shorten};

const MAX_ERRORS_LISTED: usize = 8;

pub struct Schema {
    pub json: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// Reads a `--schema` argument: a file, JSON, or a list of fields.
    pub fn from_argument(argument: &str) -> Result<Self> {
        let parse = |text: &str| serde_json::from_str(text).context("not valid JSON");
        let (json, subject) = match Self::file_named_by(argument) {
            Some(path) => {
                (read_file(path).map_err(Into::into).and_then(|text| parse(&text)), argument)
            }
            None if argument.trim_start().starts_with(['{', '[']) => (parse(argument), "--schema"),
            None => (from_fields(argument), "--schema"),
        };
        json.and_then(refuse_example).and_then(Self::new).or_fail(Code::BadSchema, subject)
    }

    /// The file that a `--schema` argument names. A mistyped path must not pass for a field.
    pub fn file_named_by(argument: &str) -> Option<&Path> {
        let path = Path::new(argument);
        let looks_like_one = !argument.contains([':', ',', '{']) && argument.contains(['/', '.']);
        (looks_like_one || (path.exists() && !path.is_dir())).then_some(path)
    }

    pub fn new(json: Value) -> Result<Self> {
        check_numbers(&json)?;
        let mut options = jsonschema::options().offline().should_validate_formats(true);
        // The schema that schemas are checked against is several times smaller in that draft.
        if means_the_same_in_draft_7(&json) {
            options = options.with_draft(jsonschema::Draft::Draft7);
        }
        match options.build(&json) {
            Ok(validator) => Ok(Self { json, validator }),
            Err(error) if error.instance_path().to_string().ends_with("/type") => bail!(
                "at {}: {} is not one of string, integer, number, boolean, array, object or null",
                error.instance_path(),
                shorten(&error.instance().to_string(), 100)
            ),
            Err(error) => bail!("not a usable JSON Schema: {}", describe(&error)),
        }
    }

    pub fn check(&self, value: &Value) -> Result<()> {
        check_numbers(value)?;
        let errors = self.validator.iter_errors(value).take(MAX_ERRORS_LISTED);
        let errors: Vec<_> = errors.map(|error| describe(&error)).collect();
        ensure!(errors.is_empty(), "{}", errors.join("; "));
        Ok(())
    }

    /// Puts the keys of `value` in the order in which the schema lists them.
    pub fn order(&self, value: &mut Value) {
        self.order_by(&self.json, value);
    }

    fn order_by(&self, schema: &Value, value: &mut Value) {
        let mut parts = Vec::new();
        self.collect_parts(schema, &mut parts);
        match value {
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    let inner = parts
                        .iter()
                        .find_map(|part| part["prefixItems"].get(at).or(part.get("items")));
                    inner.into_iter().for_each(|inner| self.order_by(inner, item));
                }
            }
            Value::Object(fields) => {
                let mut ordered = Map::new();
                for (name, inner) in
                    parts.iter().filter_map(|part| part["properties"].as_object()).flatten()
                {
                    if let Some(field) =
                        fields.get_mut(name).filter(|_| !ordered.contains_key(name))
                    {
                        self.order_by(inner, field);
                        ordered.insert(name.clone(), field.take());
                    }
                }
                let for_others = parts.iter().find_map(|part| part.get("additionalProperties"));
                for (name, mut field) in std::mem::take(fields) {
                    ordered.entry(name).or_insert_with(|| {
                        for_others.into_iter().for_each(|inner| self.order_by(inner, &mut field));
                        field
                    });
                }
                *fields = ordered;
            }
            _ => {}
        }
    }

    /// `schema`, and each schema that it refers to or combines.
    fn collect_parts<'a>(&'a self, schema: &'a Value, parts: &mut Vec<&'a Value>) {
        if parts.iter().any(|part| std::ptr::eq(*part, schema)) {
            return;
        }
        parts.push(schema);
        let referred =
            schema["$ref"].as_str().and_then(|to| self.json.pointer(to.strip_prefix('#')?));
        let combined =
            ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array());
        referred
            .into_iter()
            .chain(combined.flatten())
            .for_each(|part| self.collect_parts(part, parts));
    }
}

fn means_the_same_in_draft_7(schema: &Value) -> bool {
    const PLAIN: &[&str] = &[
        "type",
        "title",
        "description",
        "default",
        "required",
        "enum",
        "const",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "pattern",
    ];
    let is_plain = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(fields)) => fields.values().all(means_the_same_in_draft_7),
        ("items" | "additionalProperties", inner) => means_the_same_in_draft_7(inner),
        (keyword, _) => PLAIN.contains(&keyword),
    };
    schema.is_boolean() || schema.as_object().is_some_and(|keywords| keywords.iter().all(is_plain))
}

/// Unknown keywords are ignored, so an example of the answer is a schema that checks nothing.
fn refuse_example(json: Value) -> Result<Value> {
    const NOTES: [&str; 4] = ["$schema", "$id", "title", "description"];
    const SHAPES: &[&str] = &[
        "type",
        "properties",
        "required",
        "items",
        "prefixItems",
        "enum",
        "const",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
        "not",
        "if",
        "pattern",
        "format",
        "contains",
        "multipleOf",
        "uniqueItems",
        "$dynamicRef",
    ];
    let constrains = |key: &String| {
        SHAPES.contains(&key.as_str())
            || key.ends_with("Properties")
            || ["min", "max", "exclusiveM", "dependen", "propertyN"]
                .iter()
                .any(|start| key.starts_with(start))
    };
    let keys = || json.as_object().into_iter().flat_map(Map::keys);
    if !keys().any(constrains)
        && let Some(key) = keys().find(|key| !NOTES.contains(&key.as_str()))
    {
        bail!(
            "'{key}' is not a JSON Schema keyword, so nothing would be checked; write a schema, or a list like 'name, age int'"
        );
    }
    Ok(json)
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let (place, what) = (error.instance_path().to_string(), error.to_string());
    // The message starts with the value, which may be long, and ends with the fault.
    let what = crate::text::one_line(&crate::text::ends(&what, 300));
    if place.is_empty() { what } else { format!("at {place}: {what}") }
}

/// Numbers are kept as written, but the validator compares them as floats.
fn check_numbers(value: &Value) -> Result<()> {
    match value {
        Value::Number(number) if number.as_f64().is_none() => {
            bail!("the number {} is out of range", shorten(number.as_str(), 40))
        }
        Value::Array(items) => items.iter().try_for_each(check_numbers),
        Value::Object(fields) => fields.values().try_for_each(check_numbers),
        _ => Ok(()),
    }
}

/// Reads `NAME [TYPE] [: DESCRIPTION]`, separated by commas, or by newlines if there are any.
pub fn from_fields(list: &str) -> Result<Value> {
    let mut properties = Map::new();
    let has_long_lines = list.trim().contains('\n') && list.contains(':');
    let fields = list.split(|c| c == '\n' || (c == ',' && !has_long_lines));
    for field in fields.map(str::trim).filter(|field| !field.is_empty()) {
        let (head, description) = field.split_once(':').unwrap_or((field, ""));
        let (name, kind) =
            head.trim().split_once(char::is_whitespace).unwrap_or((head.trim(), "str"));
        let mut property = match kind.trim() {
            "str" | "string" => json!({"type": "string"}),
            "int" | "integer" => json!({"type": "integer"}),
            "float" | "number" => json!({"type": "number"}),
            "bool" | "boolean" => json!({"type": "boolean"}),
            "list" | "array" => json!({"type": "array", "items": {"type": "string"}}),
            other => {
                bail!("'{other}' in '{field}' is not a type; use str, int, float, bool or list")
            }
        };
        if !description.is_empty() {
            property["description"] = description.trim().into();
        }
        let is_word =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        ensure!(
            is_word,
            "'{name}' is not a field's name; write a list like 'name, age int, tags list'"
        );
        ensure!(properties.insert(name.into(), property).is_none(), "'{name}' is listed twice");
    }
    ensure!(!properties.is_empty(), "it is empty; write a list like 'name, age int, tags list'");
    let required: Vec<_> = properties.keys().collect();
    Ok(
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_list_requires_each_field_with_its_type() {
        let schema = Schema::from_argument("name, age int: in years, tags list").unwrap();
        assert!(schema.check(&json!({"name": "a", "age": 1, "tags": []})).is_ok());
        let error = schema.check(&json!({"name": "a", "age": "1"})).unwrap_err().to_string();
        assert!(error.contains("at /age") && error.contains("\"tags\" is a required"), "{error}");
    }

    #[test]
    fn a_missing_file_is_not_a_field() {
        for argument in ["triage.json", "schemas/triage", "age years", "a, a", ""] {
            assert!(Schema::from_argument(argument).is_err(), "{argument}");
        }
    }

    #[test]
    fn keys_follow_the_schema_through_references() {
        let node = json!({"properties": {"b": {}, "a": {"items": {"$ref": "#"}}}});
        let mut value = json!({"z": 0, "a": [{"a": [], "b": 2}], "b": 1});
        Schema::new(node).unwrap().order(&mut value);
        assert_eq!(value.to_string(), r#"{"b":1,"a":[{"b":2,"a":[]}],"z":0}"#);
    }

    #[test]
    fn a_number_beyond_any_float_is_an_error() {
        let schema = Schema::new(json!({"maximum": 1})).unwrap();
        assert!(schema.check(&serde_json::from_str("1e999").unwrap()).is_err());
    }
}
