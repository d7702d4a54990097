//! The output of `--each` and `--filter`.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::json::ResultObject;
use super::{Format, Output, trace};
use crate::agent::Report;
use crate::event::{Event, Observer, Warning};
use crate::outcome::{Code, Status};

#[derive(Clone, Copy)]
pub struct RecordStyle {
    pub separator: char,
    /// Prints the records that hold, instead of the answers.
    pub filters: bool,
}

/// Watches the turn of one record.
pub struct RecordObserver<'a> {
    output: &'a Output,
    number: u64,
    started: Instant,
    warnings: Mutex<Vec<Warning>>,
}

pub struct Answered {
    number: u64,
    input: String,
    pub report: Report,
    warnings: Vec<Warning>,
    duration: Duration,
}

impl<'a> RecordObserver<'a> {
    /// `number` counts from 1.
    pub fn new(output: &'a Output, number: u64) -> Self {
        Self { output, number, started: Instant::now(), warnings: Mutex::default() }
    }

    pub fn finish(self, input: String, report: Report) -> Answered {
        let (warnings, duration) = (self.warnings.into_inner().unwrap(), self.started.elapsed());
        Answered { number: self.number, input, report, warnings, duration }
    }
}

impl Observer for RecordObserver<'_> {
    fn on(&self, event: Event<'_>) {
        if let Event::Warning(code, message) = event {
            self.warnings.lock().unwrap().push(Warning { code, message: message.into() });
        }
        self.output.show_event(event, Some(self.number));
    }
}

impl Output {
    /// Queues a record's line. One that ends the run gets none, for no more lines will follow.
    pub fn print_record(&self, answered: &Answered, style: RecordStyle, ends_run: bool) {
        let Answered { number, input, report, duration, .. } = answered;
        let state = &mut *self.state();
        let answer = report.answer.as_deref().map(|answer| answer.trim_end_matches(['\r', '\n']));
        let line = match style {
            _ if self.style.format != Format::Text || ends_run => None,
            RecordStyle { filters: true, .. } => {
                answer.filter(|_| report.status() == Status::Ok).map(|_| input.clone())
            }
            RecordStyle { separator: '\n', .. } => {
                Some(answer.unwrap_or_default().replace('\r', "\\r").replace('\n', "\\n"))
            }
            RecordStyle { .. } => Some(answer.unwrap_or_default().replace('\0', "\\0")),
        };
        if let Some(line) = line {
            state.streams.print(&line);
            state.streams.print_trusted(style.separator.encode_utf8(&mut [0]));
        } else if self.style.format != Format::Text {
            // What was said of the run as a whole goes out with the next record.
            let warnings =
                [std::mem::take(&mut state.warnings), answered.warnings.clone()].concat();
            let mut result =
                ResultObject::new(report, &warnings, *duration, self.style.session.as_deref());
            (result.record, result.input) = (Some(*number), Some(input.as_str()));
            state.streams.print_json(&result);
        }
        // A stdout that has failed is no fault of the record, and is reported once at the end.
        if let Some(failure) = report
            .failure
            .as_ref()
            .filter(|failure| failure.code != Code::ClaimFalse && state.stdout_failure.is_none())
        {
            self.print_error(state, &format!("record {number}: "), failure);
        }
    }

    /// Sends out the queued records, and updates the progress line.
    pub fn show_progress(&self, records: u64, cost_usd: Option<f64>) {
        let state = &mut *self.state();
        self.flush(state);
        if self.terminals.stderr {
            let rate = records as f64 / state.started.elapsed().as_secs_f64();
            let cost = cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
            state.spinner.caption = format!("{records} records, {rate:.1} a second{cost}");
        }
    }

    /// Shows what all the records took together.
    pub fn show_total(&self, total: &Report) {
        let started = self.state().started;
        if total.usage.total_tokens() > 0 {
            self.note(&trace::accounts(total, started.elapsed()));
        }
    }
}
