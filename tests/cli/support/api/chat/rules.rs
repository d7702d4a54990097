//! What every Chat Completions service demands, and what only some do.

use serde_json::Value;

use crate::support::api::rules::{self, Unpaired, check_openai_fields};
use crate::support::api::{Failure, Verdict, seal};
use crate::support::json::Json;
use crate::support::{Request, Service};

const FIELDS: &str = "model messages stream stream_options max_tokens max_completion_tokens \
                      reasoning_effort tools tool_choice parallel_tool_calls response_format \
                      temperature top_p stop seed user";

pub fn check(request: &Request, service: Service) -> Verdict {
    let body = &request.body;
    body["messages"].items().iter().try_for_each(check_message)?;
    check_tools(request)?;
    match service {
        Service::OpenAi => check_openai(request),
        Service::DeepSeek => check_deepseek(body),
        Service::Gemini => check_gemini(body),
        Service::OpenRouter => check_openrouter(body),
        Service::Mistral => check_mistral(request),
        _ => Ok(()),
    }
}

fn check_message(message: &Value) -> Verdict {
    let (role, content) = (&message["role"], &message["content"]);
    require!(
        role.is_any("system developer user assistant tool"),
        "Invalid value for 'role': {role}."
    );
    let calls = message["tool_calls"].items();
    require!(
        content.is_string() || content.is_array() || !calls.is_empty(),
        "Invalid value for 'content': expected a string, got {content}."
    );
    let types = match role.text() {
        "user" => "text image_url file",
        _ => "text",
    };
    for kind in content.items().iter().map(|part| &part["type"]) {
        require!(
            kind.is_any(types),
            "Invalid value: {kind} is not allowed in a message with role {role}."
        );
    }
    require!(
        !message.has("tool_calls") || !calls.is_empty(),
        "Invalid 'tool_calls': empty array. Expected an array with minimum length 1."
    );
    for call in calls {
        require!(
            !call["id"].text().is_empty()
                && call["type"] == "function"
                && call["function"]["arguments"].is_string(),
            "Invalid 'tool_calls': expected an id, type 'function' and arguments as a string."
        );
    }
    Ok(())
}

fn check_tools(request: &Request) -> Verdict {
    let body = &request.body;
    rules::check_tool_names(request, 64)?;
    require!(
        !request.tools.is_empty() || !(body.has("tools") || body.has("tool_choice")),
        "Invalid 'tools': expected an array with minimum length 1."
    );
    require!(
        body["tools"].items().iter().all(|it| it["type"] == "function"),
        "Missing required parameter: 'tools[].type'."
    );
    rules::pair_calls(request).map_err(|unpaired| {
        Failure::invalid(match unpaired {
            Unpaired::Call(id) => format!(
                "An assistant message with 'tool_calls' must be followed by tool messages \
                 responding to each 'tool_call_id'. These did not have response messages: {id}"
            ),
            Unpaired::Result(id) => format!(
                "Messages with role 'tool' must be a response to a preceding message with \
                 'tool_calls': {id}"
            ),
            Unpaired::Duplicate(id) => format!("Duplicate value for 'tool_call_id' of {id}"),
        })
    })
}

fn check_openai(request: &Request) -> Verdict {
    let (body, effort) = (&request.body, &request.body["reasoning_effort"]);
    check_openai_fields(body, FIELDS)?;
    rules::check_openai_reasoning(request, effort)?;
    require!(
        !body.has("max_tokens"),
        "Unsupported parameter: 'max_tokens' is not supported with this model. \
         Use 'max_completion_tokens' instead."
    );
    require!(
        request.tools.is_empty() || !rules::openai_reasons(request, effort),
        "Function tools with reasoning_effort are not supported for {} in /v1/chat/completions.",
        request.model()
    );
    require!(
        rules::call_ids(request).all(|id| id.len() <= 40),
        "Invalid 'tool_calls[].id': string too long. Expected a string with maximum length 40."
    );
    let format = body["response_format"].get("json_schema");
    format.map_or(Ok(()), |it| rules::check_openai_schema(it, "schema"))
}

fn check_deepseek(body: &Value) -> Verdict {
    require!(
        body["response_format"]["type"] != "json_schema",
        "This response_format type is unavailable now"
    );
    let effort = &body["reasoning_effort"];
    require!(
        effort.is_null() || effort.is_any("low medium high xhigh max"),
        "reasoning_effort: unknown variant {effort}"
    );
    if body["thinking"]["type"] == "disabled" {
        return Ok(());
    }
    require!(
        !body.has("tool_choice") || body["tool_choice"].is_any("auto none"),
        "Thinking mode does not support this tool_choice"
    );
    require!(
        calling_in_this_turn(body).all(|message| message["reasoning_content"].is_string()),
        "The `reasoning_content` in the thinking mode must be passed back to the API."
    );
    Ok(())
}

fn check_gemini(body: &Value) -> Verdict {
    if let Some(key) = body.unknown_key(&format!("{FIELDS} extra_body")) {
        let message = format!("Invalid JSON payload received. Unknown name \"{key}\".");
        return Err(Failure::invalid(message));
    }
    for first in calling_in_this_turn(body).map(|message| &message["tool_calls"][0]) {
        let signature = &first["extra_content"]["google"]["thought_signature"];
        require!(
            signature.is_string(),
            "Function call is missing a thought_signature in functionCall parts."
        );
        require!(
            signature == "skip_thought_signature_validator"
                || *signature == seal(Service::Gemini, first["function"]["name"].text()),
            "Corrupted thought signature."
        );
    }
    Ok(())
}

fn check_openrouter(body: &Value) -> Verdict {
    let messages = body["messages"].items().iter();
    for detail in messages.flat_map(|message| message["reasoning_details"].items()) {
        require!(
            detail["signature"] == seal(Service::OpenRouter, detail["text"].text()),
            "Provider returned error: Invalid `signature` in `thinking` block"
        );
    }
    Ok(())
}

fn check_mistral(request: &Request) -> Verdict {
    for id in rules::call_ids(request) {
        require!(
            id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()),
            "Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."
        );
    }
    for pair in request.body["messages"].items().windows(2) {
        require!(
            !(pair[0]["role"] == "tool" && pair[1]["role"] == "user"),
            "Unexpected role 'user' after role 'tool'"
        );
    }
    Ok(())
}

/// The messages with calls since the last user message.
fn calling_in_this_turn(body: &Value) -> impl Iterator<Item = &Value> {
    let newest_first = body["messages"].items().iter().rev();
    let turn = newest_first.take_while(|message| message["role"] != "user");
    turn.filter(|message| message.has("tool_calls"))
}
