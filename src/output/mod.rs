//! The only writer of stdout and stderr: text, JSON, events and the terminal.

mod json;
mod markdown;
mod records;
mod spinner;
mod streams;
mod trace;

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anstyle::AnsiColor;
use signal_hook::consts::{SIGINT, SIGPIPE};

pub use records::{Answered, RecordObserver, RecordStyle};
pub use streams::Terminals;

use crate::agent::Report;
use crate::cancel::Cancel;
use crate::event::{Event, Observer, Warning};
use crate::message::Message;
use crate::outcome::{Code, Failure, Status};
use json::{EventObject, ResultObject};
use markdown::Markdown;
use spinner::Spinner;
use streams::Streams;
use trace::Trace;

const PLAIN: anstyle::Style = anstyle::Style::new();
/// Long output is flushed at this size.
const FLUSH_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Events,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Verbosity {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

#[derive(Default)]
pub struct Style {
    pub format: Format,
    pub verbosity: Verbosity,
    /// The answer is the model's text as it comes, with nothing to check or cut out first.
    pub may_stream: bool,
    pub streams_into_pipes: bool,
    pub session: Option<String>,
}

pub struct Output {
    style: Style,
    pub terminals: Terminals,
    streams_text: bool,
    traces: bool,
    cancel: Cancel,
    /// Set by whoever prints the run's result, so that there is exactly one.
    is_concluded: AtomicBool,
    state: Mutex<State>,
}

struct State {
    streams: Streams,
    markdown: Option<Markdown>,
    trace: Trace,
    spinner: Spinner,
    warnings: Vec<Warning>,
    /// Some of the current reply has been streamed.
    text_is_out: bool,
    started: Instant,
    /// Why stdout takes no more.
    stdout_failure: Option<Failure>,
}

impl Output {
    pub fn new(style: Style, cancel: &Cancel) -> Arc<Self> {
        let terminals = Terminals::detect();
        let streams = Streams::new(terminals);
        let spins = terminals.stderr && streams.is_capable && style.verbosity != Verbosity::Quiet;
        let output = Arc::new(Self {
            streams_text: style.format == Format::Text
                && style.may_stream
                && (terminals.stdout || style.streams_into_pipes),
            traces: style.verbosity == Verbosity::Verbose
                || (terminals.stderr && style.verbosity == Verbosity::Normal),
            cancel: cancel.clone(),
            is_concluded: AtomicBool::new(false),
            state: Mutex::new(State {
                markdown: (terminals.stdout && streams.has_colour).then(Markdown::default),
                streams,
                trace: Trace::default(),
                spinner: Spinner::default(),
                warnings: Vec::new(),
                text_is_out: false,
                started: Instant::now(),
                stdout_failure: None,
            }),
            style,
            terminals,
        });
        if spins {
            spinner::animate(Arc::downgrade(&output));
        }
        output
    }

    /// Prints the outcome of the run, and returns its status. `None` prints nothing more.
    pub fn conclude(&self, report: Option<&Report>) -> Option<Status> {
        if self.is_concluded.swap(true, Ordering::SeqCst) {
            return None;
        }
        let mut state = self.state();
        match report {
            Some(report) => self.print_report(&mut state, report),
            None => self.settle(&mut state),
        }
        self.flush(&mut state);
        let Some(failure) = state.stdout_failure.take() else { return report.map(Report::status) };
        if report
            .and_then(|report| report.failure.as_ref())
            .is_none_or(|reported| reported.code != failure.code)
        {
            self.print_error(&mut state, "", &failure);
        }
        Some(failure.status())
    }

    /// As `conclude`, for a run that is stuck, perhaps in a write of its own.
    pub fn abandon(&self, failure: Failure) {
        if self.state.try_lock().is_ok() {
            self.conclude(Some(&Report::failed(failure)));
        }
    }

    pub fn is_concluded(&self) -> bool {
        self.is_concluded.load(Ordering::SeqCst)
    }

    /// Prints the outcome of one turn of a chat.
    pub fn end_turn(&self, report: &Report) {
        let mut state = self.state();
        self.print_report(&mut state, report);
        self.flush(&mut state);
    }

    pub fn begin_turn(&self) {
        self.state().started = Instant::now();
    }

    /// Prints a conversation: a transcript, or the messages as JSON Lines.
    pub fn show(&self, system: Option<&str>, messages: &[Arc<Message>]) {
        let mut state = self.state();
        if let (Some(system), Format::Text) = (system, self.style.format) {
            state.streams.print(&format!("system: {system}\n\n"));
        }
        for (at, message) in messages.iter().enumerate() {
            match self.style.format {
                Format::Text => {
                    state.streams.print(&format!("{}{message}\n", if at > 0 { "\n" } else { "" }))
                }
                Format::Json | Format::Events => state.streams.print_json(message),
            }
            if state.streams.queued_bytes() > FLUSH_BYTES {
                self.flush(&mut state);
            }
        }
    }

    /// Tells of something that went as asked.
    pub fn note(&self, text: &str) {
        if self.traces {
            self.say(text);
        }
    }

    /// Answers a person on stderr, however quiet the run is.
    pub fn say(&self, text: &str) {
        self.state().streams.tell_line(trace::DIM, text);
    }

    fn print_report(&self, state: &mut State, report: &Report) {
        self.settle(state);
        let (warnings, duration) = (std::mem::take(&mut state.warnings), state.started.elapsed());
        match (self.style.format, &report.answer) {
            (Format::Text, Some(answer)) if !state.text_is_out => {
                state.streams.print(answer.trim_end_matches(['\r', '\n']));
                state.streams.print_trusted("\n");
            }
            (Format::Text, _) => {}
            _ => state.streams.print_json(&ResultObject::new(
                report,
                &warnings,
                duration,
                self.style.session.as_deref(),
            )),
        }
        state.text_is_out = false;
        // A verdict of no has just given its reason.
        if let Some(failure) =
            report.failure.as_ref().filter(|failure| failure.code != Code::ClaimFalse)
        {
            self.print_error(state, "", failure);
        }
        if self.traces && (report.steps > 0 || report.usage.total_tokens() > 0) {
            state.streams.tell_line(trace::DIM, &trace::accounts(report, duration));
        }
    }

    fn print_error(&self, state: &mut State, label: &str, failure: &Failure) {
        // A reader that has had enough, such as `head`, is nothing to remark on. Nor is Ctrl-C.
        if self.terminals.stderr && failure.status() == Status::Interrupted(SIGINT) {
            state.streams.tell_line(PLAIN, "");
        } else if failure.status() != Status::Interrupted(SIGPIPE) {
            let request = failure
                .request_id
                .as_ref()
                .map(|id| format!(" (request {id})"))
                .unwrap_or_default();
            state.streams.tell_line(
                AnsiColor::Red.on_default(),
                &format!("nanocode: {label}{failure}{request}"),
            );
        }
    }

    /// Ends whatever is in progress, so that the next output starts on a clean line.
    fn settle(&self, state: &mut State) {
        state.spinner.stop();
        state.streams.set_status("");
        state.streams.end_stderr_line();
        self.end_reply(state);
    }

    fn end_reply(&self, state: &mut State) {
        if state.text_is_out {
            if let Some(markdown) = &mut state.markdown {
                state.streams.print_trusted(&std::mem::take(markdown).end_line());
            }
            state.streams.end_stdout_line();
            self.flush(state);
        }
    }

    fn flush(&self, state: &mut State) {
        if let Err(error) = state.streams.flush() {
            self.lose_stdout(state, error);
        }
    }

    fn lose_stdout(&self, state: &mut State, error: std::io::Error) {
        let failure = match error.kind() {
            ErrorKind::BrokenPipe => Failure::interrupted(SIGPIPE),
            _ => Failure::new(Code::WriteFailed, format!("cannot write to stdout: {error}")),
        };
        self.cancel.cancel(state.stdout_failure.get_or_insert(failure).clone());
    }

    fn show_event(&self, event: Event<'_>, record: Option<u64>) {
        let is_frequent = matches!(event, Event::Text(_) | Event::Thinking(_) | Event::Lull);
        if is_frequent && !(self.streams_text || self.traces || self.style.format == Format::Events)
        {
            return;
        }
        let state = &mut *self.state();
        if let Some(object) =
            EventObject::new(event, record).filter(|_| self.style.format == Format::Events)
        {
            state.streams.print_json(&object);
        }
        let label = record
            .filter(|_| !is_frequent || self.traces)
            .map(|number| format!("record {number}: "))
            .unwrap_or_default();
        match event {
            Event::Text(text) if self.streams_text => stream(state, text),
            Event::Lull => {
                let settled = state.markdown.as_mut().map(Markdown::settled).unwrap_or_default();
                state.streams.print_trusted(&settled);
            }
            Event::Request | Event::ToolCall(_) | Event::Retry { .. } => {
                self.end_reply(state);
                state.text_is_out = false;
                state.spinner.start();
                if matches!(event, Event::Request) && streams::stdout_is_closed() {
                    self.lose_stdout(state, ErrorKind::BrokenPipe.into());
                }
            }
            Event::Verified { .. } => self.end_reply(state),
            _ if self.style.verbosity == Verbosity::Quiet => {}
            Event::Warning(_, message) => {
                state.streams.tell_line(
                    AnsiColor::Yellow.on_default(),
                    &format!("nanocode: {label}warning: {message}"),
                );
            }
            Event::Compaction { messages } => {
                state.streams.tell_line(
                    PLAIN,
                    &format!("nanocode: {label}summarised {messages} earlier messages"),
                );
            }
            _ => {}
        }
        if self.traces {
            state.trace.show(event, &label, &mut state.streams);
        }
        if !matches!(event, Event::Text(_) | Event::Thinking(_)) {
            self.flush(state);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn stream(state: &mut State, text: &str) {
    state.text_is_out = true;
    match &mut state.markdown {
        Some(markdown) => state.streams.print_trusted(&markdown.push(&streams::sanitise(text))),
        None => state.streams.print(text),
    }
}

impl Observer for Output {
    fn on(&self, event: Event<'_>) {
        if let Event::Warning(code, message) = event {
            self.state().warnings.push(Warning { code, message: message.into() });
        }
        self.show_event(event, None);
    }

    fn text_is_out(&self) -> bool {
        self.style.streams_into_pipes && self.state().text_is_out
    }
}
