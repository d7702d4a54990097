//! Shell commands under the kernel's guard.
//!
//! A threaded process cannot enter new namespaces, so each command starts as a helper: this
//! program under another name, which restricts itself and then runs the shell.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tempfile::TempDir;

use super::policy::{Policy, toolchain_variables};
use super::{Bounds, Environment, Finished, Grants, Level};
use crate::cancel::Cancel;
use crate::outcome::{Code, OrFail, Refusal, fail};
use crate::text::one_line;

const HELPER: &str = "nanocode-sandbox";
const CANNOT_RUN: u8 = 126;
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const STAND_IN: &str = "# This file is hidden by the sandbox.\n";

pub struct Sandbox {
    level: Level,
    environment: Environment,
    writes: bool,
    /// As JSON, for the helper's stdin. In a file, a command might reach it.
    policy: Vec<u8>,
    /// Protected paths that no mount can guard, for they do not exist.
    reserved: Vec<PathBuf>,
    /// Holds the commands' scratch directory.
    private: TempDir,
}

impl Sandbox {
    /// Fails unless `level` can be enforced here.
    pub fn new(
        level: Level,
        grants: &Grants,
        environment: Environment,
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        let private =
            builder.prefix("nanocode-").permissions(fs::Permissions::from_mode(0o700)).tempdir();
        let private = private
            .or_fail(Code::SandboxUnavailable, "cannot make a temporary directory (TMPDIR)")?;
        let mut sandbox = Self {
            level,
            environment,
            writes: grants.write,
            policy: Vec::new(),
            reserved: Vec::new(),
            private,
        };
        let Err(cause) = sandbox.prepare(grants, cancel) else {
            return sandbox.check_writes(cancel);
        };
        cancel.check()?;
        sandbox.level = Level::Basic;
        let advice = match level == Level::Strict && sandbox.prepare(grants, cancel).is_ok() {
            true => "--sandbox basic works here, but leaves .env files readable and .git writable",
            false => "only --sandbox off works here, and it protects nothing",
        };
        fail!(SandboxUnavailable, "the sandbox cannot be enforced: {cause:#}; {advice}")
    }

    /// Runs `script`, with its stderr merged into its stdout.
    pub fn run(&self, script: &str, bounds: Bounds<'_>) -> Result<Finished> {
        // Models write for bash.
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        let mut command = match self.level {
            Level::Off => self.environment.command(shell),
            Level::Strict | Level::Basic => self.helper(shell),
        };
        command.arg("-c").arg(format!("exec 2>&1; {script}"));
        let vacant: Vec<_> =
            self.reserved.iter().filter(|path| path.symlink_metadata().is_err()).collect();
        let mut finished = super::run(command, &self.policy, bounds);
        for path in vacant.into_iter().filter(|path| path.symlink_metadata().is_ok()) {
            let aside = path.with_added_extension(format!("refused-{:08x}", fastrand::u32(..)));
            fs::rename(path, &aside)?;
            finished = finished.and(Err(Refusal(format!(
                "{} is protected; what the command put there was moved to {}",
                path.display(),
                aside.display()
            ))
            .into()));
        }
        finished
    }

    /// Root loses its right to other users' files in here, which is better said before a request.
    fn check_writes(self, cancel: &Cancel) -> Result<Self> {
        let is_foreign = fs::metadata(".")?.uid() != rustix::process::geteuid().as_raw();
        if self.writes && is_foreign && self.probe("test -w .", cancel).is_err() {
            fail!(
                SandboxUnavailable,
                "in the sandbox, only its owner can write the working directory; run as that user"
            );
        }
        Ok(self)
    }

    fn helper(&self, shell: &str) -> Command {
        let (mut command, scratch) =
            (self.environment.command("/proc/self/exe"), self.place("tmp"));
        command.arg0(HELPER).arg(shell);
        command.envs(toolchain_variables()).env("HOME", &scratch).env("TMPDIR", &scratch);
        for below_real_home in [
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "XDG_STATE_HOME",
            "CARGO_TARGET_DIR",
        ] {
            command.env_remove(below_real_home);
        }
        if !self.writes {
            command.env("CARGO_TARGET_DIR", scratch.join("target"));
        }
        command
    }

    fn prepare(&mut self, grants: &Grants, cancel: &Cancel) -> Result<()> {
        if self.level == Level::Off {
            return Ok(());
        }
        anyhow::ensure!(cfg!(target_os = "linux"), "it needs Linux");
        let (scratch, stand_in) = (self.place("tmp"), self.place("hidden"));
        fs::create_dir_all(&scratch)?;
        fs::write(&stand_in, STAND_IN)?;
        let policy =
            Policy::new(self.level, grants, &scratch.canonicalize()?, stand_in.canonicalize()?);
        self.policy = serde_json::to_vec(&policy)?;
        self.reserved = if self.level == Level::Strict { policy.read_only } else { Vec::new() };
        self.probe("", cancel)
    }

    fn probe(&self, script: &str, cancel: &Cancel) -> Result<()> {
        let probe =
            self.run(script, Bounds { timeout: PROBE_TIMEOUT, max_output: 1000, cancel })?;
        let reason = |complaint: String| {
            if probe.stderr.is_empty() { complaint } else { probe.stderr.clone() }
        };
        probe.complaint().map_or(Ok(()), |complaint| Err(anyhow!(one_line(&reason(complaint)))))
    }

    fn place(&self, name: &str) -> PathBuf {
        self.private.path().join(name)
    }
}

/// Returns only if this process was not started as the helper.
#[expect(
    clippy::exit,
    clippy::print_stderr,
    reason = "its streams and exit code are the command's"
)]
pub fn become_helper_if_asked() {
    let mut arguments = std::env::args_os();
    let Some(shell) = arguments.next().filter(|name| name == HELPER).and_then(|_| arguments.next())
    else {
        return;
    };
    let mut command = Command::new(shell);
    command.args(arguments);
    let policy = serde_json::from_reader(std::io::stdin().lock()).map_err(Into::into);
    let code = policy.and_then(|policy| enforce(&policy, command));
    std::process::exit(
        code.inspect_err(|error| eprintln!("{error:#}")).unwrap_or(CANNOT_RUN).into(),
    )
}

#[cfg(target_os = "linux")]
fn enforce(policy: &Policy, mut command: Command) -> Result<u8> {
    use super::{confine::confine, isolate};
    // These were canonical, and a command may since have put a link in the place of one.
    for path in policy.writable.iter().chain([&policy.stand_in]) {
        anyhow::ensure!(
            path.canonicalize().is_ok_and(|real| real == *path),
            "{} has been removed or replaced",
            path.display()
        );
    }
    if policy.level == Level::Strict {
        return isolate::in_namespaces(policy, || {
            confine(policy)?;
            Ok(command.spawn()?)
        });
    }
    confine(policy)?;
    Err(command.exec().into())
}

#[cfg(not(target_os = "linux"))]
fn enforce(_: &Policy, _: Command) -> Result<u8> {
    anyhow::bail!("the sandbox needs Linux")
}
