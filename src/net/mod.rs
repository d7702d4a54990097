//! HTTP for model providers: connections, proxies, certificates and retries.

mod client;
mod drain;
mod proxy;
mod retry;
mod url;

pub use client::{Client, Response};
pub use retry::{Retry, is_transient, stated_wait};
pub use url::BaseUrl;
