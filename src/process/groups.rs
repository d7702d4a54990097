//! The process groups of this run, and a guard that ends them even if this process is killed.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::process::{Pid, Signal, kill_process_group};

/// Each line that it reads lists the groups that are alive. Its input ends when this process does.
const GUARD: &str =
    r#"while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups"#;

static GROUPS: Mutex<Groups> = Mutex::new(Groups { alive: Vec::new(), guard: None });

struct Groups {
    alive: Vec<Pid>,
    guard: Option<Child>,
}

/// Starts `command`, which must be set to lead a new group.
pub fn start_group(command: &mut Command) -> io::Result<Child> {
    let mut groups = GROUPS.lock().unwrap();
    if groups.guard.is_none() {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).env_clear().process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Without a shell, all that is lost is the cover for a `kill -9`.
        groups.guard = guard.spawn().ok();
    }
    let child = command.spawn()?;
    groups.alive.push(Pid::from_child(&child));
    groups.tell_guard();
    Ok(child)
}

/// Acts once for each group: afterwards its number may be another's.
pub fn end_group(leader: &Child) {
    let mut groups = GROUPS.lock().unwrap();
    if let Some(at) = groups.alive.iter().position(|&group| group == Pid::from_child(leader)) {
        kill(groups.alive.swap_remove(at));
        groups.tell_guard();
    }
}

/// For a process that is about to end.
pub fn end_all_groups() {
    let mut groups = GROUPS.lock().unwrap();
    groups.alive.drain(..).for_each(kill);
    groups.tell_guard();
    // Waiting closes its input. Left as an orphan, it would stay a zombie in many containers.
    let _ = groups.guard.take().map(|mut guard| guard.wait());
}

impl Groups {
    fn tell_guard(&mut self) {
        let line: String =
            self.alive.iter().map(|group| format!("-{} ", group.as_raw_pid())).collect();
        if let Some(input) = self.guard.as_mut().and_then(|guard| guard.stdin.as_mut()) {
            let _ = input.write_all((line + "\n").as_bytes());
        }
    }
}

fn kill(group: Pid) {
    // It fails when the group is already empty.
    let _ = kill_process_group(group, Signal::KILL);
}
