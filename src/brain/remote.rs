//! The brain that is a model behind an HTTP API.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::catalog::{self, Abilities};
use super::wire::Wire;
use super::{Api, Brain, Endpoint, Model, Request, Stop, Thought, Tuning};
use super::{anthropic, chat, fault, ollama, read_reply, responses};
use crate::event::{Concern, Event, Observer};
use crate::message::Block;
use crate::net::{Gathering, Retry};
use crate::outcome::{Failure, Remedy, fail};

pub struct Remote {
    model: Model,
    tuning: Tuning,
    endpoint: Endpoint,
    retry: Retry,
    abilities: OnceLock<Abilities>,
    ollama_context: ollama::ContextSize,
    warned_of_tools: AtomicBool,
}

impl Remote {
    pub fn new(model: Model, tuning: Tuning, endpoint: Endpoint, retry: Retry) -> Self {
        Self {
            model,
            tuning,
            endpoint,
            retry,
            abilities: OnceLock::new(),
            ollama_context: ollama::ContextSize::default(),
            warned_of_tools: AtomicBool::new(false),
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// The context window in tokens. Finding it out may take a request.
    pub fn window(&self) -> Option<u64> {
        self.model.window.or_else(|| self.abilities().window)
    }

    /// The body that `request` is sent as, as far as it is known without asking the server anything.
    pub fn body(&self, request: &Request<'_>) -> Vec<u8> {
        let wire = Wire::new(request, &self.model, &self.tuning);
        match self.model.api {
            Api::Anthropic => anthropic::encode(&wire),
            Api::Responses => responses::encode(&wire),
            Api::Chat(dialect) => chat::encode(&wire, dialect),
            Api::Ollama => ollama::encode(&wire, self.ollama_context.for_request(&wire), None),
        }
    }

    fn abilities(&self) -> Abilities {
        *self.abilities.get_or_init(|| catalog::abilities(&self.endpoint.client, &self.model))
    }

    fn post(&self, body: &[u8], observer: &dyn Observer) -> Result<Thought, Failure> {
        let path = match self.model.api {
            Api::Anthropic => "/v1/messages",
            Api::Responses => "/responses",
            Api::Chat(_) => "/chat/completions",
            Api::Ollama => "/api/chat",
        };
        self.retry.run(observer, || self.exchange(path, body, observer))
    }

    /// Asks again with a larger context for as long as that is what the reply lacked.
    fn post_to_ollama(&self, wire: &Wire<'_>, observer: &dyn Observer) -> Result<Thought, Failure> {
        let mut attempt = 0;
        loop {
            let context = self.ollama_context.for_request(wire);
            let mut reply =
                self.post(&ollama::encode(wire, context, self.abilities().thinks), observer);
            let lacked_room = match &mut reply {
                // A call that is cut off vanishes, and the reply is called finished.
                Ok(thought) if thought.usage().fills(context) => {
                    thought.stop = Stop::CutOff;
                    true
                }
                Ok(_) => false,
                Err(failure) => matches!(failure.remedy, Remedy::Shrink(_)),
            };
            if !lacked_room
                || observer.text_is_out()
                || !self.ollama_context.grow_past(context, wire)
            {
                return reply;
            }
            attempt += 1;
            observer.on(Event::retry_at_once(attempt, "the context asked of Ollama was too small"));
        }
    }

    fn exchange(
        &self,
        path: &str,
        body: &[u8],
        observer: &dyn Observer,
    ) -> Result<Thought, Failure> {
        let mut response = self.endpoint.client.send(path, Some(body), None)?;
        let reply = match response.status.is_success() {
            true => read_reply(self.model.api, Gathering::new(&mut response.body), observer),
            false => Err(fault::from_response(&mut response)),
        };
        let mut failure = match reply {
            Ok(thought) => {
                self.endpoint.client.recycle(response);
                return Ok(thought);
            }
            Err(failure) => self.endpoint.masked(failure),
        };
        let header = ["request-id", "x-request-id"]
            .into_iter()
            .find_map(|name| response.headers.get(name)?.to_str().ok());
        failure.request_id = header.map(Into::into).or(failure.request_id);
        failure.message.insert_str(0, &format!("{}: ", self.model.provider));
        Err(failure)
    }

    /// Corrects what servers are known to misreport, and adds the cost.
    fn review(&self, mut thought: Thought, wire: &Wire<'_>) -> Thought {
        let usage = thought.usage();
        let fills_window = wire.request.window.is_some_and(|window| usage.fills(window));
        // In these formats, local servers may call a reply finished when they have cut it off.
        let hit_limit = matches!(self.model.api, Api::Responses | Api::Ollama)
            && usage.output_tokens == wire.max_tokens;
        thought.stop = match thought.stop {
            Stop::Finished if hit_limit => Stop::CutOff,
            Stop::CutOff if fills_window => Stop::WindowFull,
            stop => stop,
        };
        if self.model.prices.is_none() && !self.model.is_claude() {
            separate_leaked_thinking(&mut thought, wire.request);
        }
        let listed_cost = self
            .model
            .prices
            .filter(|_| usage.total_tokens() > 0)
            .map(|prices| prices.cost_usd(usage));
        thought.cost_usd = thought.cost_usd.or(listed_cost);
        thought
    }
}

impl Brain for Remote {
    fn model(&self) -> &Model {
        &self.model
    }

    fn think(&self, request: &Request<'_>, observer: &dyn Observer) -> Result<Thought, Failure> {
        self.endpoint.require_key()?;
        let (name, abilities) = (&self.model.name, self.abilities());
        let mut request = *request;
        if abilities.sees == Some(false)
            && request.messages.iter().any(|message| message.media().next().is_some())
        {
            fail!(BadInput, "{name} cannot read images; choose a model that can with -m");
        }
        if abilities.calls_tools == Some(false) && !request.tools.is_empty() {
            request.tools = &[];
            if !self.warned_of_tools.swap(true, Ordering::Relaxed) {
                let message = format!(
                    "{name} cannot call tools and answers without them; --tools none says so"
                );
                observer.warn(Concern::ToolsUnsupported, &message);
            }
        }
        let wire = Wire::new(&request, &self.model, &self.tuning);
        let thought = match self.model.api {
            Api::Ollama => self.post_to_ollama(&wire, observer),
            _ => self.post(&self.body(&request), observer),
        };
        Ok(self.review(thought?, &wire))
    }
}

/// Some open models write their reasoning into the answer, ended by a `</think>` line.
fn separate_leaked_thinking(thought: &mut Thought, request: &Request<'_>) {
    const END: &str = "</think>";
    let Some(Block::Text { text, .. }) = thought.message.content.first() else { return };
    let Some((before, answer)) = text.split_once(END) else { return };
    let opened = before.trim_start().strip_prefix("<think>");
    let is_bare_end = before.ends_with('\n') && !before.contains("<think>");
    let is_quoted = || request.messages.iter().any(|message| message.to_string().contains(END));
    if (opened.is_some() || is_bare_end) && !is_quoted() {
        let thinking =
            Block::Thinking { text: opened.unwrap_or(before).trim().into(), signature: None };
        let answer = Block::text(answer.trim_start());
        thought.message.content.splice(..1, [thinking, answer]);
    }
}
