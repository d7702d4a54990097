//! The order of the keys in an answer.

use serde_json::{Map, Value};

use super::Schema;

impl Schema {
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
                    if let Some(inner) = inner {
                        self.order_by(inner, item);
                    }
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
                        if let Some(inner) = for_others {
                            self.order_by(inner, &mut field);
                        }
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
