//! What a test tells the server to say, in terms that hold for every wire format.

use serde_json::Value;

use super::api::Failure;
use super::delivery::{Delivery, End, Response};
use super::request::BYTES_PER_TOKEN;
use super::{Call, Gate};

#[derive(Clone)]
pub struct Reply {
    pub(super) content: Content,
    pub(super) delivery: Delivery,
}

#[derive(Clone)]
pub(super) enum Content {
    Turn(Turn),
    Error(Failure),
    Raw(Response),
}

/// What the model says.
#[derive(Clone, Default)]
pub struct Turn {
    pub thinking: Option<String>,
    pub redacted_thinking: bool,
    pub text: String,
    /// An empty id is replaced by a new one in the service's style.
    pub calls: Vec<Call>,
    pub stop: Stop,
    pub usage: Option<Usage>,
    /// Sent in place of the final events.
    pub error: Option<Failure>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stop {
    #[default]
    Finished,
    CutOff,
    Refused,
}

/// Token counts. `input` excludes the two cache counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    pub fn prompt(self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}

impl Turn {
    pub fn tokens(&self) -> u64 {
        let arguments = self.calls.iter().map(|call| &call.arguments);
        let pieces = arguments.chain(&self.thinking).chain([&self.text]);
        (pieces.map(String::len).sum::<usize>() as u64).div_ceil(BYTES_PER_TOKEN)
    }
}

impl Reply {
    /// A finished turn with nothing in it.
    pub fn empty() -> Self {
        Self::new(Content::Turn(Turn::default()))
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::empty().with_turn(|turn| turn.text = text.into())
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::empty().and_call(name, arguments)
    }

    /// An HTTP error in the service's own envelope.
    pub fn error(status: u16, message: &str) -> Self {
        Failure::new(status, message).into()
    }

    /// The same with a machine-readable code, such as `insufficient_quota`.
    pub fn coded_error(status: u16, code: &'static str, message: &str) -> Self {
        Failure::new(status, message).code(code).into()
    }

    pub fn raw(status: u16, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(Content::Raw(Response::whole(status, content_type, body)))
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call("", name, &arguments.to_string())
    }

    /// A call with a chosen id (unless that is empty) and arguments that need not be JSON.
    pub fn and_raw_call(self, id: &str, name: &str, arguments: &str) -> Self {
        let call = Call::new(&id.into(), &name.into(), &arguments.into());
        self.with_turn(|turn| turn.calls.push(call))
    }

    /// Reasoning before the rest, signed or encrypted as the service does it.
    pub fn thinking(self, text: &str) -> Self {
        self.with_turn(|turn| turn.thinking = Some(text.into()))
    }

    /// Anthropic's `redacted_thinking`; the other services have no such thing.
    pub fn redacted_thinking(self) -> Self {
        self.with_turn(|turn| turn.redacted_thinking = true)
    }

    /// Stops at the output limit.
    pub fn cut_off(self) -> Self {
        self.with_turn(|turn| turn.stop = Stop::CutOff)
    }

    /// Ends in a refusal. Ollama cannot signal one, and just stops.
    pub fn refused(self) -> Self {
        self.with_turn(|turn| turn.stop = Stop::Refused)
    }

    /// Reports these counts in place of the server's own.
    pub fn usage(self, usage: Usage) -> Self {
        self.with_turn(|turn| turn.usage = Some(usage))
    }

    /// Starts well, with status 200, and ends in the event for an error of this status.
    pub fn then_error(self, status: u16, message: &str) -> Self {
        self.with_turn(|turn| turn.error = Some(Failure::new(status, message)))
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.delivery.headers.push((name.into(), value.into()));
        self
    }

    /// Leaves out the final events, in a response that is otherwise valid HTTP.
    pub fn broken_off(mut self) -> Self {
        self.delivery.end = End::BrokenOff;
        self
    }

    /// Closes the connection in place of the final events.
    pub fn disconnected(mut self) -> Self {
        self.delivery.end = End::Disconnected;
        self
    }

    /// Sends nothing until the gate is released.
    pub fn stalled(mut self, gate: &Gate) -> Self {
        self.delivery.before_start = Some(gate.clone());
        self
    }

    /// Sends the content, but not the final events until the gate is released.
    pub fn stalled_before_end(mut self, gate: &Gate) -> Self {
        self.delivery.before_end = Some(gate.clone());
        self
    }

    pub fn byte_by_byte(mut self) -> Self {
        self.delivery.byte_by_byte = true;
        self
    }

    fn new(content: Content) -> Self {
        let delivery = Delivery::default();
        Self { content, delivery }
    }

    fn with_turn(mut self, change: impl FnOnce(&mut Turn)) -> Self {
        let Content::Turn(turn) = &mut self.content else {
            panic!("an error or a raw body is not a turn of the model");
        };
        change(turn);
        self
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self::new(Content::Error(failure))
    }
}
