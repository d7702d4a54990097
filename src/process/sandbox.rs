//! Shell commands under the kernel's guard.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::helper::HELPER;
use super::policy::{Policy, toolchain_variables};
use super::{Bounds, Environment, Finished, Grants, Level};
use crate::cancel::Cancel;
use crate::outcome::{Code, OrFail, Refusal, fail};
use crate::text::one_line;

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
/// Variables that would lead a command to places that it cannot write.
const BELOW_REAL_HOME: [&str; 5] =
    ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CARGO_TARGET_DIR"];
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
        let finished = super::run(command, &self.policy, bounds);
        let planted = vacant.into_iter().filter(|path| path.symlink_metadata().is_ok());
        match planted.map(|path| move_aside(path)).collect::<Vec<_>>() {
            moved if moved.is_empty() => finished,
            moved => Err(Refusal(moved.join("; ")).into()),
        }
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
        let mut command = self.environment.command("/proc/self/exe");
        let scratch = self.place("tmp");
        command.arg0(HELPER).arg(shell);
        command.envs(toolchain_variables()).env("HOME", &scratch).env("TMPDIR", &scratch);
        for name in BELOW_REAL_HOME {
            command.env_remove(name);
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
        match probe.complaint() {
            None => Ok(()),
            Some(complaint) if probe.stderr.is_empty() => bail!(one_line(&complaint)),
            Some(_) => bail!(one_line(&probe.stderr)),
        }
    }

    fn place(&self, name: &str) -> PathBuf {
        self.private.path().join(name)
    }
}

/// Returns what to tell the model and the user.
fn move_aside(path: &Path) -> String {
    let aside = path.with_added_extension(format!("refused-{:08x}", fastrand::u32(..)));
    let fate = match fs::rename(path, &aside) {
        Ok(()) => format!("was moved to {}", aside.display()),
        Err(error) => format!("cannot be moved away ({error}), and must be removed by hand"),
    };
    format!("{} is protected; what the command put there {fate}", path.display())
}
