//! What each Claude model accepts.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct Model {
    pub id: &'static str,
    pub generation: Generation,
    /// The values of `thinking.type` that it takes, space-separated.
    pub thinking_types: &'static str,
    pub min_cached_tokens: u64,
    /// The price of a cache read, as a share of the input price.
    pub cache_read_price: f64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Generation {
    /// Budget thinking only; no effort.
    V4_5,
    /// Adaptive thinking and effort, but not `xhigh`; no prefill.
    V4_6,
    /// Thinking text is left out unless asked for; no sampling parameters.
    V4_7,
    /// Thinking is bound to its conversation.
    V5_1,
}

use Generation::*;

#[rustfmt::skip]
const MODELS: [Model; 15] = [
    Model::new("claude-sonnet-5-6", V5_1, "adaptive",                  512,  0.05),
    Model::new("claude-opus-5-6",   V5_1, "adaptive",                  512,  0.05),
    Model::new("claude-fable-5-2",  V5_1, "adaptive",                  512,  0.025),
    Model::new("claude-fable-5-1",  V5_1, "adaptive",                  512,  0.025),
    Model::new("claude-opus-5-5",   V5_1, "adaptive",                  512,  0.05),
    Model::new("claude-sonnet-5-5", V5_1, "adaptive between_tools",    512,  0.05),
    Model::new("claude-haiku-5-5",  V5_1, "adaptive disabled",         512,  0.1),
    Model::new("claude-opus-5",     V4_7, "adaptive disabled",         512,  0.1),
    Model::new("claude-sonnet-5",   V4_7, "adaptive disabled",         1024, 0.1),
    Model::new("claude-fable-5",    V4_7, "adaptive",                  512,  0.1),
    Model::new("claude-opus-4-8",   V4_7, "adaptive disabled",         1024, 0.1),
    Model::new("claude-opus-4-7",   V4_7, "adaptive disabled",         2048, 0.1),
    Model::new("claude-opus-4-6",   V4_6, "adaptive disabled enabled", 4096, 0.1),
    Model::new("claude-sonnet-4-6", V4_6, "adaptive disabled enabled", 1024, 0.1),
    Model::new("claude-haiku-4-5",  V4_5, "disabled enabled",          4096, 0.1),
];

impl Model {
    const fn new(
        id: &'static str,
        generation: Generation,
        thinking_types: &'static str,
        min_cached_tokens: u64,
        cache_read_price: f64,
    ) -> Self {
        Self { id, generation, thinking_types, min_cached_tokens, cache_read_price }
    }

    /// A name may end in a date. One that is not listed is taken for a future model, which
    /// behaves like the newest.
    pub fn named(name: &str) -> Self {
        let id = name.split_once("-20").map_or(name, |(id, _date)| id);
        let listed = MODELS.into_iter().find(|model| model.id == id);
        listed.unwrap_or(MODELS[0])
    }

    pub fn max_output(self) -> u64 {
        match self.generation {
            V4_5 => 64_000,
            _ => 128_000,
        }
    }

    pub fn efforts(self) -> &'static str {
        match self.generation {
            V4_5 => "",
            V4_6 => "low medium high max",
            V4_7 | V5_1 => "low medium high xhigh max",
        }
    }

    pub fn can_force_tools(self) -> bool {
        self.generation < V5_1 || self.id == "claude-haiku-5-5"
    }

    fn window(self) -> u64 {
        match self.generation {
            V4_5 => 200_000,
            _ => 1_000_000,
        }
    }
}

pub fn model_list(window: Option<u64>) -> Value {
    let entries = MODELS.map(|model| {
        json!({
            "type": "model", "id": model.id, "display_name": model.id,
            "max_input_tokens": window.unwrap_or(model.window()), "max_tokens": model.max_output(),
        })
    });
    let [first, .., last] = MODELS;
    json!({"data": entries, "has_more": false, "first_id": first.id, "last_id": last.id})
}
