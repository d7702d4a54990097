//! Text and thinking as they grow, for formats with one of each in a reply.

use crate::event::{Event, Observer};
use crate::message::Block;

#[derive(Default)]
pub struct Prose {
    pub thinking: String,
    pub text: String,
}

impl Prose {
    pub fn think(&mut self, more: &str, observer: &dyn Observer) {
        if !more.is_empty() {
            self.thinking.push_str(more);
            observer.on(Event::Thinking(more));
        }
    }

    pub fn say(&mut self, more: &str, observer: &dyn Observer) {
        if !more.is_empty() {
            self.text.push_str(more);
            observer.on(Event::Text(more));
        }
    }

    pub fn into_blocks(self) -> Vec<Block> {
        use crate::message::Block;
        let thinking = (!self.thinking.is_empty())
            .then_some(Block::Thinking { text: self.thinking, signature: None });
        thinking.into_iter().chain([Block::text(self.text)]).collect()
    }
}
