//! Rules that several services share. Each words its own error.

use std::collections::HashSet;

use serde_json::Value;

use super::{Failure, Verdict};
use crate::support::json::Json;
use crate::support::{Request, Role};

pub enum Unpaired<'a> {
    Call(&'a str),
    Result(&'a str),
    Duplicate(&'a str),
}

/// Every call needs an id of its own and one result, before any other message.
pub fn pair_calls(request: &Request) -> Result<(), Unpaired<'_>> {
    let mut seen = HashSet::new();
    let mut open = Vec::new();
    let all_answered = |open: &[_]| open.first().map_or(Ok(()), |&id| Err(Unpaired::Call(id)));
    for message in &request.messages {
        if message.role == Role::Tool {
            let position = open.iter().position(|&id| id == message.call_id);
            open.remove(position.ok_or(Unpaired::Result(&message.call_id))?);
            continue;
        }
        all_answered(&open)?;
        for call in &message.calls {
            if !seen.insert(&call.id) {
                return Err(Unpaired::Duplicate(&call.id));
            }
            open.push(call.id.as_str());
        }
    }
    all_answered(&open)
}

pub fn call_ids(request: &Request) -> impl Iterator<Item = &str> {
    let calls = request.messages.iter().flat_map(|message| &message.calls);
    calls.map(|call| call.id.as_str())
}

pub fn is_identifier(text: &str, max_length: usize) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    (1..=max_length).contains(&text.len()) && text.chars().all(is_allowed)
}

pub fn check_tool_names(request: &Request, max_length: usize) -> Verdict {
    let mut seen = HashSet::new();
    for name in &request.tools {
        require!(
            is_identifier(name, max_length),
            "tools: name '{name}' should match pattern '^[a-zA-Z0-9_-]{{1,{max_length}}}$'"
        );
        require!(seen.insert(name), "tools: Tool names must be unique.");
    }
    Ok(())
}

/// A schema and every schema inside it.
pub fn subschemas(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs", "definitions"].map(|key| schema[key].as_object());
    let listed = ["anyOf", "allOf", "oneOf", "prefixItems"].map(|key| schema[key].items());
    let children = named.into_iter().flatten().flat_map(|map| map.values());
    let children = children.chain(listed.into_iter().flatten());
    let below = children.chain(schema.get("items")).flat_map(subschemas);
    below.chain([schema]).collect()
}

pub fn is_open_object(schema: &Value) -> bool {
    let kind = &schema["type"];
    let is_object = kind == "object" || kind.items().iter().any(|kind| kind == "object");
    is_object && schema["additionalProperties"] != false
}

/// OpenAI's rules for a schema, which is in `holder[key]` beside its `strict` flag.
pub fn check_openai_schema(holder: &Value, key: &str) -> Verdict {
    require!(holder.has("name"), "Missing required parameter: 'name'.");
    if holder["strict"] != true {
        return Ok(());
    }
    require!(
        holder[key]["type"] == "object",
        "Invalid schema: schema must be a JSON Schema of 'type: \"object\"'."
    );
    for schema in subschemas(&holder[key]) {
        require!(
            !is_open_object(schema),
            "Invalid schema: 'additionalProperties' is required to be supplied and to be false."
        );
        for (name, _) in schema["properties"].as_object().into_iter().flatten() {
            require!(
                schema["required"].items().iter().any(|key| key == name),
                "Invalid schema: 'required' is required to be supplied and to be an array \
                 including every key in properties. Missing '{name}'."
            );
        }
    }
    Ok(())
}

/// Whether an OpenAI model reasons when it is asked for `effort`, which may be null.
pub fn openai_reasons(request: &Request, effort: &Value) -> bool {
    match effort.as_str() {
        Some(effort) => effort != "none",
        None => !request.model().starts_with("gpt-5.4"),
    }
}

pub fn check_openai_reasoning(request: &Request, effort: &Value) -> Verdict {
    let model = request.model();
    let always_reasons = model.ends_with("-sol") || model.ends_with("-astra");
    require!(
        effort.is_null()
            || effort.is_any("low medium high xhigh max")
            || effort == "none" && !always_reasons,
        "Unsupported value: {effort} is not supported with the '{model}' model."
    );
    for field in ["temperature", "top_p"] {
        require!(
            !(request.body.has(field) && openai_reasons(request, effort)),
            "Unsupported parameter: '{field}' is not supported with this model."
        );
    }
    Ok(())
}

pub fn check_openai_fields(object: &Value, known: &str) -> Verdict {
    object.unknown_key(known).map_or(Ok(()), |key| {
        Err(Failure::invalid(format!("Unknown parameter: '{key}'.")).code("unknown_parameter"))
    })
}
