//! Thinking: the form that each model takes, and signatures that bind a block to its prefix.

use serde_json::Value;

use super::models::{Generation, Model};
use super::rules::check_fields;
use super::{blocks, conversation, fingerprint, is_thinking};
use crate::support::api::{Failure, Verdict, seal};
use crate::support::json::{Json, digest};
use crate::support::{Request, Service};

pub fn check(request: &Request) -> Verdict {
    let model = Model::named(request.model());
    check_form(&request.body, model)?;
    let mut signer = Signer::new(&request.body);
    for (role, block) in conversation(&request.body) {
        if is_thinking(&block) {
            signer.verify(&block, model)?;
        }
        signer.advance(role, &block);
    }
    Ok(())
}

fn check_form(body: &Value, model: Model) -> Verdict {
    let (thinking, effort) = (&body["thinking"], &body["output_config"]["effort"]);
    require!(
        effort.is_null() || effort.is_any(model.efforts()),
        "This model does not support effort level '{}'.",
        effort.text()
    );
    if thinking.is_null() {
        return Ok(());
    }
    let kind = thinking["type"].text();
    let is_supported = thinking["type"].is_any(model.thinking_types);
    require!(
        is_supported || kind != "adaptive",
        "adaptive thinking is not supported on this model"
    );
    require!(is_supported, "\"thinking.type.{kind}\" is not supported for this model.");
    let fields = match kind {
        "adaptive" => "type display",
        "enabled" => {
            let limit = body["max_tokens"].as_u64().unwrap_or(0);
            require!(
                (1024..limit).contains(&thinking["budget_tokens"].as_u64().unwrap_or(0)),
                "thinking.enabled.budget_tokens: must be at least 1024 and less than `max_tokens`"
            );
            "type display budget_tokens"
        }
        _ => {
            let needs_low_effort =
                model.generation == Generation::V5_1 || model.id == "claude-opus-5";
            require!(
                !(needs_low_effort && effort.is_any("xhigh max")),
                "\"thinking.type.{kind}\" is not supported at effort {effort}."
            );
            "type"
        }
    };
    check_fields(thinking, &format!("thinking.{kind}."), fields)
}

/// The thinking text that the client gets to see.
pub fn shown<'a>(request: &Request, text: &'a str) -> &'a str {
    let is_shown = match request.body["thinking"]["display"].as_str() {
        Some(display) => display == "summarized",
        None => Model::named(request.model()).generation < Generation::V4_7,
    };
    if is_shown { text } else { "" }
}

/// Walks a conversation, and signs or verifies thinking at the point that it has reached.
///
/// A signature is `SEAL.PREFIX.PREVIOUS`. The prefix leaves thinking out and `PREVIOUS` names the
/// block before, so the oldest or newest blocks may be omitted, but none from the middle.
pub struct Signer {
    prefix: u64,
    previous: Option<u64>,
}

impl Signer {
    fn new(body: &Value) -> Self {
        let mut tools: Vec<_> = body["tools"].items().iter().map(fingerprint).collect();
        tools.sort_unstable();
        let system: Vec<_> = blocks(&body["system"]).iter().map(fingerprint).collect();
        Self { prefix: digest((tools, system)), previous: None }
    }

    /// A signer for the reply to this request.
    pub fn after(body: &Value) -> Self {
        let mut signer = Self::new(body);
        conversation(body).for_each(|(role, block)| signer.advance(role, &block));
        signer
    }

    pub fn sign(&mut self, text: &str) -> String {
        let seal = seal(Service::Anthropic, text);
        let signature = format!("{seal}.{}.{}", self.prefix, self.previous.unwrap_or(0));
        self.previous = Some(digest(&signature));
        signature
    }

    fn advance(&mut self, role: &str, block: &Value) {
        if is_thinking(block) {
            self.previous = Some(digest(signature(block)));
        } else {
            self.prefix = digest((self.prefix, role, fingerprint(block)));
        }
    }

    fn verify(&self, block: &Value, model: Model) -> Verdict {
        const INVALID: &str = "Invalid `signature` in `thinking` block";
        let [sealed, prefix, previous] = signature(block).split('.').collect::<Vec<_>>()[..] else {
            return Err(Failure::invalid(INVALID));
        };
        require!(
            sealed == seal(Service::Anthropic, block["thinking"].text()),
            "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be \
             modified. These blocks must remain as they were in the original response."
        );
        let is_in_place = prefix.parse() == Ok(self.prefix)
            && self.previous.is_none_or(|kept| previous.parse() == Ok(kept));
        require!(
            is_in_place || model.generation < Generation::V5_1,
            "{INVALID}. The block is bound to a different conversation."
        );
        Ok(())
    }
}

fn signature(block: &Value) -> &str {
    block.get("signature").unwrap_or(&block["data"]).text()
}
