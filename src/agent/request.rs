//! The one path of every request: through the cache and the budget, to the brain.

use std::sync::Mutex;

use anyhow::Result;

use super::cache::Entry;
use super::turn::Turn;
use super::{DEFAULT_SYSTEM_PROMPT, budget};
use crate::brain::{Caching, Request, Stop, Thought};
use crate::context::Context;
use crate::event::{Concern, Event, Observer};
use crate::message::{Message, ToolSpec};
use crate::outcome::{Failure, Remedy};
use crate::tools::CLOCK;

/// What asking gave.
pub struct Exchange {
    pub reply: Result<Thought, Failure>,
    /// The text that arrived, even if the reply then broke off.
    text: String,
    cache_entry: Option<(std::path::PathBuf, Entry)>,
    now: jiff::Timestamp,
    is_replayed: bool,
}

/// Passes events on, and keeps the text of the latest attempt.
struct Transcriber<'a> {
    observer: &'a dyn Observer,
    text: Mutex<String>,
}

impl<'a> Turn<'a> {
    /// The next reply, after whatever it takes to have the request accepted.
    pub fn think(&mut self) -> Result<Thought> {
        let (mut overflows, mut has_dropped_thinking) = (0, false);
        loop {
            let (context, tools) = (self.fitted_context()?, self.tools());
            if context.media_left_out > 0 && !std::mem::replace(&mut self.has_warned_of_media, true)
            {
                let message = format!(
                    "{} attachments were left out: this model cannot read them",
                    context.media_left_out
                );
                self.observer.warn(Concern::MediaLeftOut, &message);
            }
            let window = self.agent.window.get();
            let mut exchange = self.exchange(&self.request(&context, &tools), self.observer)?;
            self.report.text = std::mem::take(&mut exchange.text);
            let can_repeat = !self.observer.text_is_out();
            match self.account_for(exchange) {
                Ok(thought) if thought.stop == Stop::WindowFull && can_repeat && overflows == 0 => {
                    overflows += 1;
                    if !self.halve_history(&context.sizes, false)? {
                        return Ok(thought);
                    }
                    self.announce_retry("the reply filled the context window");
                }
                Ok(mut thought) => {
                    self.sign(&mut thought.message, context.prefix);
                    return Ok(thought);
                }
                Err(failure) if can_repeat && matches!(failure.remedy, Remedy::Shrink(_)) => {
                    self.announce_retry(&failure.message);
                    overflows += 1;
                    self.recover_from_overflow(failure, &context.sizes, window, overflows)?;
                }
                Err(failure) if failure.remedy == Remedy::DropThinking && !has_dropped_thinking => {
                    self.announce_retry(&failure.message);
                    has_dropped_thinking = true;
                    self.session.drop_thinking();
                }
                Err(failure) => return Err(failure.into()),
            }
        }
    }

    pub fn context(&self) -> Context {
        Context::new(&self.session.history, self.agent.brain.model(), self.system(), &self.tools())
    }

    pub fn tools(&self) -> Vec<&'a ToolSpec> {
        // The work is done by then, and only the form of the answer is left to get right.
        let gives_way_to_schema = self.corrections > 0
            && self.agent.verify.is_none()
            && !self.agent.brain.model().takes_schema_with_tools();
        if gives_way_to_schema {
            Vec::new()
        } else {
            self.agent.tools.specs(self.session.history.summary.is_some())
        }
    }

    pub fn request<'r>(&'r self, context: &'r Context, tools: &'r [&'r ToolSpec]) -> Request<'r> {
        // On some servers a schema leaves the model no way to call a tool.
        let takes_schema = tools.is_empty() || self.agent.brain.model().takes_schema_with_tools();
        let earlier = self.session.history.messages.len() - 1;
        let will_slide = self.agent.limits.keep.is_some_and(|keep| earlier + 2 > keep);
        Request {
            system: self.system(),
            tools,
            messages: &context.messages,
            schema: self.agent.expect.schema().filter(|_| takes_schema).map(|schema| &schema.json),
            caching: match self.agent.reuse {
                _ if self.report.steps > 0 => Caching::Everything,
                Caching::Everything if will_slide => Caching::Nothing,
                reuse => reuse,
            },
            tokens: context.sizes.total(),
            window: self.agent.window.get(),
            is_summary: false,
        }
    }

    pub fn exchange(&self, request: &Request<'_>, observer: &dyn Observer) -> Result<Exchange> {
        observer.on(Event::Request);
        self.agent.cancel.check()?;
        let (cache, transcriber) =
            (self.agent.cache, Transcriber { observer, text: Mutex::default() });
        let path = cache.map(|cache| cache.path_for(request));
        let hit = cache
            .zip(path.as_ref())
            .map(|(cache, path)| cache.get(path, self.observer))
            .transpose()?
            .flatten();
        let is_offline = cache.is_some_and(|cache| cache.is_offline);
        let (is_replayed, recorded_time) =
            (hit.is_some(), hit.as_ref().and_then(|entry| entry.time.parse().ok()));
        let reply = match hit {
            Some(entry) => {
                Ok(Thought { message: entry.reply, stop: Stop::Finished, cost_usd: Some(0.0) })
            }
            None => {
                self.agent.budget.check()?;
                self.agent.brain.think(request, &transcriber)
            }
        };
        let (text, now) = (
            transcriber.text.into_inner().unwrap(),
            recorded_time.filter(|_| is_offline).unwrap_or_else(jiff::Timestamp::now),
        );
        let thought = reply.as_ref().ok();
        if let Some(whole) = thought
            .map(|thought| thought.message.text())
            .filter(|whole| text.is_empty() && !whole.is_empty())
        {
            observer.on(Event::Text(&whole));
        }
        // A replayed call of `now` gets today's time, which the next entry will then depend on.
        let is_news = |thought: &&Thought| {
            !is_replayed || thought.message.calls().any(|call| call.name == CLOCK)
        };
        let stored =
            thought.filter(|thought| thought.stop == Stop::Finished && !is_offline).filter(is_news);
        let cache_entry = path
            .zip(stored)
            .map(|(path, thought)| (path, Entry::new(thought.message.clone(), now)));
        Ok(Exchange { reply, text, cache_entry, now, is_replayed })
    }

    /// Counts what an exchange cost, and gives up its reply.
    pub fn account_for(&mut self, exchange: Exchange) -> Result<Thought, Failure> {
        let thought = exchange.reply?;
        self.agent.budget.spend(thought.cost_usd);
        self.report.usage += thought.usage();
        self.report.cost_usd = budget::sum(self.report.cost_usd, thought.cost_usd);
        self.report.cached |= exchange.is_replayed;
        self.has_paid |= !exchange.is_replayed;
        self.now = exchange.now;
        self.uncached
            .extend(exchange.cache_entry.filter(|_| super::turn::check_usable(&thought).is_ok()));
        Ok(thought)
    }

    fn system(&self) -> &str {
        self.session.setup.system.as_deref().unwrap_or(DEFAULT_SYSTEM_PROMPT)
    }

    /// Records who wrote a reply and behind what, and gives each call an id of its own.
    fn sign(&self, reply: &mut Message, prefix: String) {
        let mut ids = std::collections::HashSet::new();
        for (at, call) in reply.calls_mut().enumerate() {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = format!("call_{prefix}_{at}");
            }
        }
        (reply.model, reply.prefix) = (self.report.model.clone(), Some(prefix));
    }

    fn announce_retry(&self, reason: &str) {
        self.observer.on(Event::Retry { attempt: 1, wait: Default::default(), reason });
    }
}

impl Observer for Transcriber<'_> {
    fn on(&self, event: Event<'_>) {
        match event {
            Event::Text(text) => self.text.lock().unwrap().push_str(text),
            Event::Retry { .. } => self.text.lock().unwrap().clear(),
            _ => {}
        }
        self.observer.on(event);
    }

    fn text_is_out(&self) -> bool {
        self.observer.text_is_out()
    }
}
