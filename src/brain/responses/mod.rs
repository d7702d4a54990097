//! OpenAI Responses, used without server-side state.

mod reply;
mod request;

pub use reply::Reply;
pub use request::encode;
