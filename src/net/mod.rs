//! HTTP for model providers: connections, proxies, certificates and retries.

mod client;
mod drain;
mod gather;
mod proxy;
mod retry;
mod url;

pub use client::{Client, Response};
pub use gather::Gathering;
pub use retry::{Retry, is_transient, stated_wait};
pub use url::BaseUrl;
