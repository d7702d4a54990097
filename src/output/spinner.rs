//! A sign of life on stderr while nothing else moves.

use std::sync::Weak;
use std::time::Duration;

use super::Output;

const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const FRAME_TIME: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Spinner {
    is_spinning: bool,
    /// Shown beside it.
    pub caption: String,
}

impl Spinner {
    pub fn start(&mut self) {
        self.is_spinning = true;
    }

    pub fn stop(&mut self) {
        self.is_spinning = false;
    }
}

pub fn animate(output: Weak<Output>) {
    // A run does not fail for want of a spinner.
    let _ = std::thread::Builder::new().spawn(move || {
        for frame in FRAMES.iter().cycle() {
            std::thread::sleep(FRAME_TIME);
            let Some(output) = output.upgrade() else { return };
            let state = &mut *output.state();
            if state.spinner.is_spinning {
                state.streams.set_status(&format!("{frame} {}", state.spinner.caption));
            }
        }
    });
}
