use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::brain::prose::Prose;
use crate::brain::stream::{Decoder, Progress, Str, parse};
use crate::brain::{Stop, Thought, fault};
use crate::event::Observer;
use crate::message::{Block, ToolCall, Usage};
use crate::outcome::Failure;

#[derive(Default)]
pub struct Reply {
    streamed: Prose,
    items: Vec<Value>,
    /// The `response` of the final event.
    response: Option<Value>,
}

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Str<'a>,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
}

impl Decoder for Reply {
    fn feed(&mut self, text: &str, observer: &dyn Observer) -> Result<Progress, Failure> {
        let frame: Frame<'_> = parse(text)?;
        match (frame.kind.0.trim_start_matches("response."), frame.delta.map(RawValue::get)) {
            ("output_text.delta", Some(delta)) => {
                self.streamed.say(&parse::<Str<'_>>(delta)?.0, observer)
            }
            ("reasoning_summary_text.delta" | "reasoning_text.delta", Some(delta)) => {
                self.streamed.think(&parse::<Str<'_>>(delta)?.0, observer);
            }
            ("output_item.done", _) => {
                self.items.extend(parse::<Value>(text)?.get_mut("item").map(Value::take))
            }
            ("completed" | "incomplete", _) => {
                self.response = parse::<Value>(text)?.get_mut("response").map(Value::take);
                return Ok(Progress::Done);
            }
            // llama.cpp's own envelope has no type.
            ("failed" | "error" | "", _) => return Err(fault::from_body(None, text)),
            _ => {}
        }
        Ok(Progress::More)
    }

    fn finish(self: Box<Self>) -> Option<Thought> {
        let response = self.response?;
        // Local servers leave out one copy of the items or the other.
        let items = response["output"]
            .as_array()
            .filter(|output| output.len() > self.items.len())
            .unwrap_or(&self.items);
        let refusal =
            items.iter().map(|item| texts(&item["content"], "refusal")).collect::<String>();
        let stop = match (
            response["incomplete_details"]["reason"].as_str(),
            response["status"].as_str(),
        ) {
            _ if !refusal.is_empty() => Stop::Refused(refusal),
            (Some("max_output_tokens"), _) => Stop::CutOff,
            (Some("content_filter"), _) => Stop::Refused("stopped by a content filter".into()),
            (None, Some("completed") | None) => Stop::Finished,
            (Some(reason), _) | (None, Some(reason)) => Stop::Other(reason.into()),
        };

        let Prose { thinking, text } = self.streamed;
        let mut content = Prose { thinking, text: String::new() }.into_blocks();
        content.extend(items.iter().filter_map(block));
        if content.iter().filter_map(Block::as_text).all(str::is_empty) {
            let before_calls = content.iter().position(|block| matches!(block, Block::ToolCall(_)));
            content.insert(before_calls.unwrap_or(content.len()), Block::text(text));
        }
        let count = |path: &str| {
            response["usage"].pointer(path).and_then(Value::as_u64).unwrap_or_default()
        };
        let usage = Usage::from_totals(
            count("/input_tokens"),
            count("/output_tokens"),
            count("/input_tokens_details/cached_tokens"),
            count("/input_tokens_details/cache_write_tokens"),
        );
        Some(Thought::new(content, stop, usage))
    }
}

fn block(item: &Value) -> Option<Block> {
    let field = |name: &str| item[name].as_str().unwrap_or_default();
    Some(match field("type") {
        "message" => Block::Text {
            text: texts(&item["content"], "text"),
            phase: Deserialize::deserialize(&item["phase"]).ok(),
        },
        "function_call" => Block::ToolCall(ToolCall::parse(
            field("call_id").into(),
            field("name").into(),
            field("arguments"),
        )),
        "reasoning"
            if field("encrypted_content").is_empty()
                && texts(&item["content"], "text").is_empty() =>
        {
            return None;
        }
        _ => {
            // Nothing is stored on the server, so an id would refer to nothing there.
            let mut data = item.as_object()?.clone();
            data.retain(|name, _| {
                field("type") != "reasoning" || !matches!(name.as_str(), "id" | "status")
            });
            Block::Opaque { data: data.into() }
        }
    })
}

fn texts(parts: &Value, field: &str) -> String {
    parts.as_array().into_iter().flatten().filter_map(|part| part[field].as_str()).collect()
}
