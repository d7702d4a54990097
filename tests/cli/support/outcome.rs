//! What a finished program did. A failed assertion shows all of it.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde_json::Value;

use super::Signal;

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// What reached the terminal, if there was one, with its escapes and `\r\n`.
    pub screen: String,
}

impl Outcome {
    #[track_caller]
    pub fn assert_exit(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_killed_by(&self, signal: Signal) -> &Self {
        assert_eq!(self.status.signal(), Some(signal.as_raw()), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_stdout(&self, expected: &str) -> &Self {
        assert_eq!(self.stdout, expected, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_stderr_has(&self, expected: &str) -> &Self {
        assert!(self.stderr.contains(expected), "no {expected:?}: {self:#?}");
        self
    }

    /// Exit 0, with this text and one newline on stdout.
    #[track_caller]
    pub fn assert_answer(&self, text: &str) -> &Self {
        self.assert_exit(0).assert_stdout(&format!("{text}\n"))
    }

    /// This exit code, nothing on stdout, and `reason` on stderr.
    #[track_caller]
    pub fn assert_failure(&self, code: i32, reason: &str) -> &Self {
        self.assert_exit(code).assert_stdout("");
        self.assert_stderr_has(reason)
    }

    /// The result of `--json`, which must be all of stdout and agree with the exit code.
    #[track_caller]
    pub fn result(&self) -> Value {
        let Ok([result]) = <[Value; 1]>::try_from(self.json_lines()) else {
            panic!("not exactly one line of JSON: {self:#?}");
        };
        assert_eq!(result["type"], "result", "{self:#?}");
        if let Some(code) = self.status.code() {
            assert_eq!(result["exit_code"], code, "{self:#?}");
        }
        result
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

#[track_caller]
pub fn json_lines(text: &str) -> Vec<Value> {
    match text.lines().map(serde_json::from_str).collect() {
        Ok(values) => values,
        Err(error) => panic!("not JSON Lines ({error}): {text}"),
    }
}
