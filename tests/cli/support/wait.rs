//! Waiting for things to happen, so that no test has to guess how long they take.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

/// Only a hang gets this far, so it can be generous to a loaded machine.
const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `done`, and fails the test if that never comes.
#[track_caller]
pub fn wait_until(what: &str, done: impl FnMut() -> bool) {
    assert!(eventually(done), "timed out waiting for {what}");
}

pub fn eventually(mut done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !done() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}

/// Holds a reply back until the test releases it, which it need never do.
#[derive(Clone, Default)]
pub struct Gate {
    reached: Arc<OnceLock<()>>,
    released: Arc<OnceLock<()>>,
}

impl Gate {
    #[track_caller]
    pub fn wait_until_reached(&self) {
        wait_until("a reply to stall", || self.reached.get().is_some());
    }

    pub fn release(&self) {
        self.released.get_or_init(|| ());
    }

    pub(super) fn pass(&self) {
        self.reached.get_or_init(|| ());
        self.released.wait();
    }
}
