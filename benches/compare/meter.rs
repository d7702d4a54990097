//! `measure COMMAND...` runs a command and leaves what it cost in a file.
//!
//! It is a process of its own because a child's peak memory starts at that of whatever
//! spawned it, and the benchmark holds large inputs. This way the floor is about 2.5 MB.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{fs, mem};

use anyhow::{Context, Result};

pub const PROGRAM: &str = "measure";
const FILE: &str = ".cost";

/// What a process and the children that it waited for cost.
#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu_ms: f64,
    pub wall_ms: f64,
    pub peak_mb: f64,
}

impl Cost {
    /// Reads and removes what `measure` left in `directory`.
    pub fn take(directory: &Path) -> Result<Self> {
        let path = directory.join(FILE);
        let [cpu_ms, wall_ms, peak_mb] = serde_json::from_slice(&fs::read(&path)?)?;
        fs::remove_file(path)?;
        Ok(Self { cpu_ms, wall_ms, peak_mb })
    }

    pub fn median(samples: &[Self]) -> Self {
        let median_of = |figure: fn(&Self) -> f64| {
            let mut figures: Vec<f64> = samples.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        Self {
            cpu_ms: median_of(|cost| cost.cpu_ms),
            wall_ms: median_of(|cost| cost.wall_ms),
            peak_mb: median_of(|cost| cost.peak_mb),
        }
    }
}

pub fn run(command: &[String]) -> Result<ExitCode> {
    let (program, arguments) = command.split_first().context("nothing to measure")?;
    let start = Instant::now();
    let status = Command::new(program).args(arguments).status()?;
    let wall_ms = start.elapsed().as_secs_f64() * 1e3;

    let usage = usage_of_children();
    let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    // Linux splits user from system time by coarse ticks, but their sum is exact.
    let cpu_ms = ms(usage.ru_utime) + ms(usage.ru_stime);
    let peak_mb = usage.ru_maxrss as f64 / 1024.0;
    fs::write(FILE, serde_json::to_vec(&[cpu_ms, wall_ms, peak_mb])?)?;
    Ok(status.code().map_or(u8::MAX, |code| code as u8).into())
}

#[expect(unsafe_code, reason = "neither std nor rustix wraps getrusage")]
fn usage_of_children() -> libc::rusage {
    // SAFETY: `rusage` holds only integers, so zeroes are valid, and the call writes only to it.
    unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    }
}
