//! `--each` and `--filter`: a conversation for each record, many at once, printed in order.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};

use anyhow::Result;

use super::{Ending, Run};
use crate::agent::{Agent, Report};
use crate::cancel::Cancel;
use crate::input::{Records, Stdin};
use crate::outcome::{Code, Failure, Status, fail};
use crate::output::{Answered, Output, RecordObserver, RecordStyle};

/// How many records each worker may get ahead of the one that holds up the output.
const LEAD: u64 = 16;
/// After this many records in a row, the server counts as down.
const MAX_UNREACHABLE: u32 = 16;

/// The records still to come, and how many have been handed out.
struct Source<'a> {
    records: Records<'a, Stdin<'a>>,
    taken: u64,
    /// Why there are no more, if not because the input has ended.
    failure: Option<Failure>,
}

/// Puts answers back in the order of their records.
struct Sink<'a> {
    output: &'a Output,
    style: RecordStyle,
    waiting: BTreeMap<u64, Answered>,
    printed: u64,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    total: Report,
    held: u64,
    did_not_hold: u64,
    /// How many records in a row could not reach the server.
    unreachable: u32,
    first_failure: Option<Status>,
    /// The status of the record that ended the run.
    fatal: Option<Status>,
}

impl Run<'_> {
    pub fn each(&self) -> Result<Ending> {
        let (settings, output) = (self.settings, self.output);
        let (prompt, _) = self.prompt()?;
        self.require_session_file()?;
        let mut shared = self.load_session(settings.reach())?;
        shared.release();
        let outfit = self.outfit(&mut shared, None)?;
        let agent = outfit.agent(self);
        let mut total = Report::default();
        if !settings.args.output.dry_run {
            total = agent.prepare(&mut shared, output);
            total.failure.take().map_or(Ok(()), Err)?;
        }

        if output.terminals.stdin {
            output.note("reading records from the terminal; Ctrl-D ends them");
        }

        // Stops the reading alone, so that requests that are already paid for can finish.
        let intake = Cancel::default();
        let stop_reading = intake.clone();
        self.cancel
            .on_cancel(move || stop_reading.cancel(Failure::new(Code::Interrupted, "stopped")));
        self.cancel.check()?;
        let decoder = settings.decoding().of(Stdin::new(&intake, None), "stdin", output);
        let source = Mutex::new(Source {
            records: Records::new(decoder, settings.framing()),
            taken: 0,
            failure: None,
        });
        let style = RecordStyle {
            separator: settings.framing().separator,
            filters: settings.args.records.filter.is_some() && !settings.args.output.dry_run,
        };
        let tally = Tally { total, ..Tally::default() };
        let sink = Mutex::new(Sink { output, style, waiting: BTreeMap::new(), printed: 0, tally });
        let (has_room, lead) = (Condvar::new(), LEAD * settings.jobs() as u64);

        let work = || {
            while let Some((number, record)) = Source::next(&source, &intake) {
                drop(has_room.wait_while(sink.lock().unwrap(), |sink| {
                    number > sink.printed + lead && sink.tally.fatal.is_none()
                }));
                let observer = RecordObserver::new(output, number);
                let report = match intake
                    .check()
                    .map_err(|reason| self.cancel.check().err().unwrap_or(reason))
                {
                    Err(reason) => Report::failed(reason),
                    Ok(()) if record.trim().is_empty() => {
                        Report { cost_usd: Some(0.0), ..Report::default() }
                    }
                    Ok(()) => outfit.ask(
                        &agent,
                        &mut shared.clone(),
                        prompt.with_record(&record.replace('\0', "\n")),
                        &observer,
                    ),
                };
                if let Some(failure) = report.failure.as_ref().filter(|failure| is_fatal(failure)) {
                    intake.cancel(failure.clone());
                }
                if sink.lock().unwrap().take(number, observer.finish(record, report), &agent) {
                    has_room.notify_all();
                }
            }
        };
        std::thread::scope(|scope| {
            // Where the system allows fewer threads, the others do the work.
            (1..settings.jobs())
                .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
            work();
        });

        let tally = sink.into_inner().unwrap().tally;
        output.show_total(&Report {
            cost_usd: agent.budget.spent_usd(),
            cached: false,
            ..tally.total
        });
        if tally.fatal.is_none() {
            self.cancel.check()?;
            source.into_inner().unwrap().failure.map_or(Ok(()), Err)?;
        }
        Ok(Ending::Status(match tally.fatal.or(tally.first_failure) {
            Some(status) => status,
            None if style.filters && tally.held == 0 => Status::CheckFailed,
            None if style.filters || !settings.expect.is_verdict() => Status::Ok,
            None if tally.did_not_hold > 0 => Status::CheckFailed,
            None if tally.held == 0 => {
                fail!(NoPrompt, "--assert has nothing to judge: stdin has no records")
            }
            None => Status::Ok,
        }))
    }
}

impl Source<'_> {
    fn next(source: &Mutex<Self>, intake: &Cancel) -> Option<(u64, String)> {
        let mut source = source.lock().unwrap();
        if intake.check().is_err() || source.failure.is_some() {
            return None;
        }
        let record = source
            .records
            .next_record()
            .map_err(|error| source.failure = Some(error.into()))
            .ok()??;
        source.taken += 1;
        Some((source.taken, record))
    }
}

impl Sink<'_> {
    /// True if the output has moved on.
    fn take(&mut self, number: u64, answered: Answered, agent: &Agent<'_>) -> bool {
        self.tally.total.usage += answered.report.usage;
        self.waiting.insert(number, answered);
        let before = self.printed;
        while self.tally.fatal.is_none()
            && let Some(answered) = self.waiting.remove(&(self.printed + 1))
        {
            self.printed += 1;
            self.tally.count(&answered.report);
            self.output.print_record(&answered, self.style, self.tally.fatal.is_some());
            // No later answer will be printed. Past `--max-cost` they are paid for, and may be cached.
            if let Some(failure) = answered
                .report
                .failure
                .filter(|failure| self.tally.fatal.is_some() && failure.code != Code::MaxCost)
            {
                agent.cancel.cancel(failure);
            }
        }
        self.output.show_progress(self.printed, agent.budget.spent_usd());
        self.printed > before
    }
}

impl Tally {
    fn count(&mut self, report: &Report) {
        match report.failure.as_ref().map(|failure| failure.code) {
            Some(Code::Network) => self.unreachable += 1,
            None if report.answer.is_none() => {}
            _ => self.unreachable = 0,
        }
        match &report.failure {
            None => self.held += u64::from(report.answer.is_some()),
            Some(failure) if failure.code == Code::ClaimFalse => self.did_not_hold += 1,
            Some(failure) if is_fatal(failure) || self.unreachable == MAX_UNREACHABLE => {
                self.fatal = Some(failure.status())
            }
            Some(failure) => drop(self.first_failure.get_or_insert(failure.status())),
        }
    }
}

/// Whether every other record would meet the same fate.
fn is_fatal(failure: &Failure) -> bool {
    use Code::*;
    matches!(
        failure.code,
        MissingKey
            | Authentication
            | BadCertificate
            | NotFound
            | Quota
            | Redirect
            | MaxCost
            | Timeout
            | WriteFailed
            | Interrupted
    )
}
