//! Putting a response on the wire, well or badly.

use std::io::{self, Write};

use serde_json::Value;

use super::Gate;
use super::http::{write_chunk, write_head};

pub const REQUEST_ID: &str = "req_test";

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub events: Vec<Vec<u8>>,
    /// The final events, from the stop reason on. Without them a reply is not whole.
    pub ending: Vec<Vec<u8>>,
}

impl Response {
    pub fn whole(status: u16, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, content_type, events: vec![body.into()], ending: Vec::new() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::whole(status, "application/json", body.to_string())
    }
}

#[derive(Clone, Default)]
pub struct Delivery {
    pub headers: Vec<(String, String)>,
    pub before_start: Option<Gate>,
    pub before_end: Option<Gate>,
    pub byte_by_byte: bool,
    pub end: End,
}

#[derive(Clone, Copy, Default)]
pub enum End {
    #[default]
    Whole,
    BrokenOff,
    Disconnected,
}

impl Delivery {
    /// An error means that the connection is to be closed.
    pub fn send(&self, response: &Response, out: &mut impl Write) -> io::Result<()> {
        let standard = [
            ("content-type", response.content_type),
            ("transfer-encoding", "chunked"),
            ("request-id", REQUEST_ID),
            ("x-request-id", REQUEST_ID),
        ];
        let scripted = self.headers.iter().map(|(name, value)| (&**name, &**value));
        let status = format!("HTTP/1.1 {} Scripted", response.status);

        self.before_start.iter().for_each(Gate::pass);
        write_head(out, &status, scripted.chain(standard))?;
        self.send_events(&response.events, out)?;
        self.before_end.iter().for_each(Gate::pass);
        match self.end {
            End::Whole => self.send_events(&response.ending, out)?,
            End::BrokenOff => {}
            End::Disconnected => return Err(io::ErrorKind::ConnectionAborted.into()),
        }
        write_chunk(out, b"")
    }

    fn send_events(&self, events: &[Vec<u8>], out: &mut impl Write) -> io::Result<()> {
        let size = if self.byte_by_byte { 1 } else { usize::MAX };
        let mut chunks = events.iter().flat_map(|event| event.chunks(size));
        chunks.try_for_each(|chunk| write_chunk(out, chunk))
    }
}
