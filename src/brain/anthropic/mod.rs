//! Anthropic Messages.

mod reply;
mod request;

pub use reply::Reply;
pub use request::encode;
