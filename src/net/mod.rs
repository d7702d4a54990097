//! HTTP for model providers: connections, proxies, certificates, streams and retries.

mod client;
mod frames;
mod proxy;
mod retry;
mod url;

pub use client::{Client, Response};
pub use frames::{Frames, Framing};
pub use retry::{Retry, is_transient, stated_wait};
pub use url::BaseUrl;
