//! An LLM agent that behaves like a Unix filter.

pub mod brain;
pub mod cancel;
pub mod event;
pub mod message;
pub mod net;
pub mod outcome;
pub mod text;
