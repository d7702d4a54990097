//! Sessions: the file, the window, the bill and the chat.

mod bare;
mod caching;
mod chat;
mod commands;
mod compaction;
mod file;
mod fixtures;
mod keep;
mod kills;
mod limit;
mod locks;
mod model;
mod overflow;
mod properties;
mod recall;
mod recovery;
mod refusal;
#[cfg(target_os = "linux")]
mod resuming;
mod session;
mod thinking;
