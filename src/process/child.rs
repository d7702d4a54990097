//! A running program, in a process group of its own that dies with this value.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, Signal, kill_process_group};

use super::capture::Capture;
use crate::cancel::{PATIENCE, poll};

const READ_BYTES: usize = 16 << 10;
/// More than a pipe can hold: what comes after that is from a process that left the group.
const MAX_BYTES_AFTER_EXIT: usize = 2 << 20;

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

pub struct Child {
    process: std::process::Child,
    /// Each pipe is `None` once it is closed.
    stdin: Option<File>,
    stdout: Option<File>,
    stderr: Option<File>,
    unsent: Vec<u8>,
    input_is_complete: bool,
    errors: Capture,
    /// The wait for an exit that no open pipe will announce.
    nap: Duration,
}

pub enum Progress {
    Running,
    Exited(ExitStatus),
    OutOfTime,
}

/// For a process that is about to die without dropping its children.
pub fn kill_all_children() {
    GROUPS.lock().unwrap().iter().copied().for_each(kill_group);
}

impl Child {
    /// Call it from a thread that outlives the child: on Linux, the child dies with that thread.
    pub fn spawn(mut command: Command, max_stderr: usize) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[expect(unsafe_code, reason = "the standard library has no other way to start a session")]
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                // A new session is a new group too, and has no terminal.
                rustix::process::setsid()?;
                #[cfg(target_os = "linux")]
                rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
                Ok(())
            });
        }
        let mut process = command
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        GROUPS.lock().unwrap().push(Pid::from_child(&process));
        Ok(Self {
            stdin: process.stdin.take().and_then(nonblocking),
            stdout: process.stdout.take().and_then(nonblocking),
            stderr: process.stderr.take().and_then(nonblocking),
            process,
            unsent: Vec::new(),
            input_is_complete: false,
            errors: Capture::new(max_stderr),
            nap: Duration::from_micros(100),
        })
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.write();
    }

    /// Closes the program's stdin, once all that was sent is delivered.
    pub fn end_input(&mut self) {
        self.input_is_complete = true;
        self.write();
    }

    pub fn stderr(&self) -> String {
        self.errors.text()
    }

    /// Waits a short while, and passes on what the program has printed.
    pub fn advance(
        &mut self,
        deadline: Instant,
        mut on_stdout: impl FnMut(&[u8]),
    ) -> io::Result<Progress> {
        let Some(time_left) = deadline.checked_duration_since(Instant::now()) else {
            return Ok(Progress::OutOfTime);
        };
        let readers = [&self.stdout, &self.stderr].into_iter().flatten();
        let mut pipes: Vec<_> = readers.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let mut wait = PATIENCE;
        if pipes.is_empty() {
            (wait, self.nap) = (self.nap, (self.nap * 2).min(PATIENCE));
        }
        let writer = self.stdin.iter().filter(|_| !self.unsent.is_empty());
        pipes.extend(writer.map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        poll(&mut pipes, wait.min(time_left))?;
        self.write();

        // The exit decides, not the pipes: a grandchild may hold those open for ever.
        let status = self.process.try_wait()?;
        if status.is_some() {
            self.leave_no_survivors();
        }
        let most = if status.is_some() { MAX_BYTES_AFTER_EXIT } else { 4 * READ_BYTES };
        drain(&mut self.stdout, most, &mut on_stdout);
        drain(&mut self.stderr, most, |bytes| self.errors.push(bytes));
        Ok(status.map_or(Progress::Running, Progress::Exited))
    }

    fn write(&mut self) {
        if let Some(stdin) = self.stdin.as_mut().filter(|_| !self.unsent.is_empty()) {
            match stdin.write(&self.unsent) {
                Ok(length) => drop(self.unsent.drain(..length)),
                Err(error) if is_momentary(&error) => {}
                // A program is free not to read its input.
                Err(_) => self.stdin = None,
            }
        }
        if self.input_is_complete && self.unsent.is_empty() {
            self.stdin = None;
        }
    }

    /// Acts once: afterwards the group's number may be another's.
    fn leave_no_survivors(&self) {
        let group = Pid::from_child(&self.process);
        GROUPS.lock().unwrap().extract_if(.., |known| *known == group).for_each(kill_group);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.leave_no_survivors();
        let _ = self.process.wait();
    }
}

fn kill_group(group: Pid) {
    // It fails when the group is already empty.
    let _ = kill_process_group(group, Signal::KILL);
}

fn nonblocking(pipe: impl Into<OwnedFd>) -> Option<File> {
    let pipe = File::from(pipe.into());
    rustix::io::ioctl_fionbio(&pipe, true).ok().map(|()| pipe)
}

fn drain(pipe: &mut Option<File>, mut most: usize, mut take: impl FnMut(&[u8])) {
    let mut buffer = [0; READ_BYTES];
    while let Some(open) = pipe.as_mut().filter(|_| most > 0) {
        match open.read(&mut buffer) {
            Err(error) if is_momentary(&error) => return,
            Ok(0) | Err(_) => *pipe = None,
            Ok(length) => {
                take(&buffer[..length]);
                most = most.saturating_sub(length);
            }
        }
    }
}

fn is_momentary(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
