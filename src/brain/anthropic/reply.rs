use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::brain::stream::{Decoder, Progress, Str, parse};
use crate::brain::{Stop, Thought, fault};
use crate::event::{Event, Observer};
use crate::message::{Block, ToolCall, Usage};
use crate::outcome::Failure;

#[derive(Default)]
pub struct Reply {
    blocks: BTreeMap<u64, Growing>,
    usage: Usage,
    stop_reason: Option<String>,
    explanation: String,
    ended: bool,
}

/// A block as it was opened, and what the deltas have added.
#[derive(Default)]
struct Growing {
    start: Value,
    text: String,
    json: String,
    signature: Option<String>,
}

/// The payloads stay unread until the type is known: an unknown event may hold anything.
#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Str<'a>,
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(rename = "type", default, borrow)]
    kind: Str<'a>,
    #[serde(borrow)]
    text: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    partial_json: Option<Str<'a>>,
    signature: Option<String>,
    /// Of a compaction block.
    content: Option<Value>,
}

fn is_known(delta: &Str<'_>) -> bool {
    matches!(
        &*delta.0,
        "text_delta"
            | "thinking_delta"
            | "input_json_delta"
            | "signature_delta"
            | "compaction_delta"
    )
}

impl Decoder for Reply {
    fn feed(&mut self, text: &str, observer: &dyn Observer) -> Result<Progress, Failure> {
        let frame: Frame<'_> = parse(text)?;
        let index = frame.index.unwrap_or_default();
        match (&*frame.kind.0, frame.delta) {
            ("content_block_delta", Some(delta)) => match parse::<Delta<'_>>(delta.get()) {
                Ok(delta) if is_known(&delta.kind) => {
                    self.blocks.entry(index).or_default().grow(delta, observer)
                }
                Err(failure) if is_known(&parse::<Frame<'_>>(delta.get())?.kind) => {
                    return Err(failure);
                }
                _ => {}
            },
            ("content_block_start", _) => {
                let start = parse::<Value>(text)?["content_block"].clone();
                let block = self.blocks.entry(index).or_default();
                if start["type"] == "text" || start["type"] == "thinking" {
                    block.grow(parse(&start.to_string())?, observer);
                }
                block.start = start;
            }
            ("message_start", _) => self.count(&parse::<Value>(text)?["message"]["usage"]),
            ("message_delta", _) => {
                let event: Value = parse(text)?;
                self.count(&event["usage"]);
                self.stop_reason = event["delta"]["stop_reason"]
                    .as_str()
                    .map(Into::into)
                    .or(self.stop_reason.take());
                self.explanation +=
                    event["delta"]["stop_details"]["explanation"].as_str().unwrap_or_default();
            }
            ("message_stop", _) => {
                self.ended = true;
                return Ok(Progress::Done);
            }
            // llama.cpp's own envelope has no type.
            ("error" | "", _) => return Err(fault::from_body(None, text)),
            _ => {}
        }
        Ok(Progress::More)
    }

    fn finish(self: Box<Self>) -> Option<Thought> {
        let reason = self.stop_reason.filter(|_| self.ended)?;
        let content: Vec<_> = self.blocks.into_values().map(Growing::into_block).collect();
        let stop = match reason.as_str() {
            "end_turn" | "stop_sequence" => Stop::Finished,
            "tool_use" if content.iter().any(|block| matches!(block, Block::ToolCall(_))) => {
                Stop::Finished
            }
            "pause_turn" => Stop::Paused,
            "max_tokens" => Stop::CutOff,
            "model_context_window_exceeded" => Stop::WindowFull,
            "refusal" => Stop::Refused(self.explanation),
            _ => Stop::Other(reason),
        };
        Some(Thought::new(content, stop, self.usage))
    }
}

impl Reply {
    /// Counts are running totals, and an event need not repeat them all.
    fn count(&mut self, usage: &Value) {
        for (total, name) in [
            (&mut self.usage.input_tokens, "input_tokens"),
            (&mut self.usage.output_tokens, "output_tokens"),
            (&mut self.usage.cache_read_tokens, "cache_read_input_tokens"),
            (&mut self.usage.cache_write_tokens, "cache_creation_input_tokens"),
        ] {
            *total = usage[name].as_u64().unwrap_or(*total);
        }
    }
}

impl Growing {
    fn grow(&mut self, delta: Delta<'_>, observer: &dyn Observer) {
        if let Some(Str(text)) = delta.text.filter(|text| !text.0.is_empty()) {
            self.text += &text;
            if self.start["type"].as_str().is_none_or(|kind| kind == "text") {
                observer.on(Event::Text(&text));
            }
        }
        if let Some(Str(thinking)) = delta.thinking.filter(|thinking| !thinking.0.is_empty()) {
            self.text += &thinking;
            observer.on(Event::Thinking(&thinking));
        }
        self.text += delta.content.as_ref().and_then(Value::as_str).unwrap_or_default();
        self.json += &delta.partial_json.unwrap_or_default().0;
        self.signature = delta.signature.or(self.signature.take());
    }

    fn into_block(self) -> Block {
        let Self { mut start, text, json, signature } = self;
        let field = |name: &str| start[name].as_str().unwrap_or_default().to_owned();
        match start["type"].as_str() {
            Some("text") | None => Block::text(text),
            Some("thinking") => Block::Thinking { text, signature },
            Some("tool_use") => {
                let arguments = if json.is_empty() { start["input"].to_string() } else { json };
                Block::ToolCall(ToolCall::parse(field("id"), field("name"), &arguments))
            }
            Some(_) => {
                if let Ok(input) = serde_json::from_str(&json) {
                    start["input"] = input;
                }
                if !text.is_empty() {
                    start["content"] = text.into();
                }
                Block::Opaque { data: start }
            }
        }
    }
}
