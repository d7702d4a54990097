//! Schemas, gates, many records, huge input and replay.

mod assert;
mod cache;
mod cost;
mod each;
mod each_flow;
mod each_stops;
mod examples;
mod extract;
mod filter;
mod offline;
mod oversize;
mod schema;
mod schema_wire;
mod search;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Env, Reply, Request, Service, Usage};

/// A server that has these replies ready.
fn scripted(replies: impl IntoIterator<Item = Reply>) -> Env {
    let env = Env::new(Service::Anthropic);
    env.server.script(replies);
    env
}

/// A server whose reply depends on the record that it is asked about.
fn per_record(reply: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Env {
    let env = Env::new(Service::Anthropic);
    env.server.respond(move |request| reply(record_in(request)));
    env
}

/// The piped text in the first prompt that has any, or else the whole of the last prompt.
fn record_in(request: &Request) -> &str {
    let mut texts = request.messages.iter().map(|message| &message.text);
    let piped = texts.find_map(|text| text.split_once("<stdin>\n")?.1.strip_suffix("\n</stdin>"));
    piped.unwrap_or(request.prompt())
}

/// The records that the server was asked about, sorted.
fn records_sent(env: &Env) -> Vec<String> {
    let mut records: Vec<_> = env.server.requests().iter().map(|it| record_in(it).into()).collect();
    records.sort();
    records
}

fn shout(record: &str) -> Reply {
    Reply::text(record.to_uppercase())
}

fn verdict(verdict: &str, reason: &str) -> Reply {
    Reply::text(json!({"reason": reason, "verdict": verdict}).to_string())
}

/// Judges a record by its first word, which is `yes`, `no` or `unknown`.
fn judge(record: &str) -> Reply {
    verdict(record.split(|c: char| !c.is_alphabetic()).next().unwrap(), record)
}

/// At the price of the model that `Service::Anthropic` names.
fn for_ten_cents(reply: Reply) -> Reply {
    reply.usage(Usage { output: 10_000, ..Usage::default() })
}

/// The lines `1` to `count`.
fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

/// What a JSON pointer finds in each value, as an array.
fn column(values: &[Value], pointer: &str) -> Value {
    values.iter().map(|value| value.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn files_in(directory: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}
