//! When to send a request again, and how long to wait first.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use ureq::http::HeaderMap;

use crate::cancel::Cancel;
use crate::event::{Event, Observer};
use crate::outcome::{Code, Failure, Remedy};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A provider that asks for more than this is unavailable, as far as a script is concerned.
const LONGEST_STATED_WAIT: Duration = Duration::from_secs(120);

/// Shared by all workers, so that a rate limit met by one pauses them all.
pub struct Retry {
    retries: u32,
    cancel: Cancel,
    paused_until: Mutex<Instant>,
}

impl Retry {
    pub fn new(retries: u32, cancel: &Cancel) -> Self {
        Self { retries, cancel: cancel.clone(), paused_until: Mutex::new(Instant::now()) }
    }

    pub fn run<T>(
        &self,
        observer: &dyn Observer,
        mut send: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut attempt = 0;
        loop {
            while let Some(pause) = self.pause() {
                self.cancel.sleep(pause)?;
            }
            observer.may_send()?;
            let mut failure = match send() {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            self.cancel.check()?;
            let Remedy::Retry(stated) = failure.remedy else { return Err(failure) };
            let wait = stated.unwrap_or_else(|| backoff(attempt));
            if wait > LONGEST_STATED_WAIT {
                failure.message += &format!(" (the provider asks to wait {}s)", wait.as_secs());
                return Err(failure);
            }
            if failure.code == Code::RateLimited {
                let mut until = self.paused_until.lock().unwrap();
                *until = (*until).max(Instant::now() + wait);
            }
            if attempt == self.retries || observer.text_is_out() {
                return Err(failure);
            }
            attempt += 1;
            observer.on(Event::Retry { attempt, wait, reason: &failure.message });
            self.cancel.sleep(wait)?;
        }
    }

    fn pause(&self) -> Option<Duration> {
        self.paused_until.lock().unwrap().checked_duration_since(Instant::now())
    }
}

fn backoff(attempt: u32) -> Duration {
    let full = FIRST_WAIT.saturating_mul(2u32.saturating_pow(attempt)).min(LONGEST_BACKOFF);
    full.mul_f64(1.0 - fastrand::f64() / 4.0)
}

pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

pub fn stated_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    header("retry-after-ms").and_then(|text| seconds(text, 1000.0)).or_else(|| {
        let text = header("retry-after")?;
        seconds(text, 1.0).or_else(|| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            Duration::try_from(date.duration_since(jiff::Timestamp::now())).ok()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&str, &str)]) -> Option<Duration> {
        stated_wait(
            &headers
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect(),
        )
    }

    #[test]
    fn a_stated_wait_is_read_in_each_form() {
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(Duration::from_millis(1500)));
        assert_eq!(
            wait(&[("retry-after", "9"), ("retry-after-ms", "250")]),
            Some(Duration::from_millis(250))
        );
        assert!(
            wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]) > Some(LONGEST_STATED_WAIT)
        );
        assert_eq!(wait(&[("retry-after", "-1")]), None);
    }

    #[test]
    fn backoff_doubles_up_to_its_cap() {
        assert!((0.75..=1.0).contains(&backoff(1).as_secs_f64()));
        assert!((6.0..=8.0).contains(&backoff(99).as_secs_f64()));
    }
}
