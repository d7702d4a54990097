//! Lets a fast stream gather between reads: waking for each token costs more than reading it.

use std::io::{self, Read};
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(1);
const SMALL_READ_BYTES: usize = 4 << 10;

pub struct Gathering<R> {
    source: R,
    /// How many reads in a row were small, and came with hardly a wait.
    trickles: u32,
    /// How many of them it takes to pause.
    threshold: u32,
    last_length: usize,
}

impl<R> Gathering<R> {
    pub fn new(source: R) -> Self {
        Self { source, trickles: 0, threshold: 4, last_length: 0 }
    }
}

impl<R: Read> Read for Gathering<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let pauses = self.trickles >= self.threshold;
        if pauses {
            std::thread::sleep(PAUSE);
        }
        let started = Instant::now();
        let length = self.source.read(buffer)?;
        // A source that hands over one piece at a time must not be slowed to one for each pause.
        if pauses && length < 2 * self.last_length {
            self.threshold = self.threshold.saturating_mul(2);
        }
        let is_trickle = length < SMALL_READ_BYTES && started.elapsed() < PAUSE;
        self.trickles = if is_trickle && !pauses { self.trickles + 1 } else { 0 };
        self.last_length = length;
        Ok(length)
    }
}
