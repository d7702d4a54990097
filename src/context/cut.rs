//! Where to divide a history into what is summarised and what stays word for word.

use super::Sizes;
use crate::message::Role;
use crate::session::History;

/// Falls before a prompt, or before a reply of the turn in progress: never after a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    /// The index of the first message that stays.
    pub at: usize,
    /// The prompt of the turn in progress lies before the cut, and stays too.
    pub mid_turn: bool,
}

impl Cut {
    /// Keeps as much as fits in `budget` tokens, and always the newest step, which the model has
    /// yet to see.
    pub fn within(budget: u64, history: &History, sizes: &Sizes) -> Self {
        let (prompt, mut kept_tokens) = (sizes.prompt_index(), 0);
        let mut cut = prompt.is_none().then(|| Self::after_everything(history, sizes));
        for (at, message) in history.messages.iter().enumerate().rev() {
            kept_tokens += if Some(at) == prompt { 0 } else { sizes.message(at) };
            let mid_turn = prompt.is_some_and(|prompt| at > prompt + 1);
            if message.is_prompt() || (mid_turn && message.role == Role::Assistant) {
                if kept_tokens > budget && cut.is_some() {
                    break;
                }
                cut = Some(Self { at, mid_turn });
            }
        }
        cut.unwrap_or_else(|| Self::after_everything(history, sizes))
    }

    /// Keeps nothing but the prompt in progress.
    pub fn after_everything(history: &History, sizes: &Sizes) -> Self {
        let at = history.messages.len();
        match sizes.prompt_index() {
            Some(prompt) if prompt + 1 == at => Self { at: prompt, mid_turn: false },
            prompt => Self { at, mid_turn: prompt.is_some() },
        }
    }

    pub fn messages_removed(self) -> usize {
        self.at - usize::from(self.mid_turn)
    }
}
