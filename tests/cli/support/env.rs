//! A sealed place to run the binary in: its own directories, variables and server.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::outcome::json_lines;
use super::{Run, Server, Service};

pub const KEY: &str = "sk-made-up-key-0123456789";
const BINARY: &str = env!("CARGO_BIN_EXE_nanocode");

pub struct Env {
    pub server: Server,
    /// The working directory. Its parent is the test's too, for files that must lie outside.
    pub dir: PathBuf,
    pub home: PathBuf,
    /// What `TMPDIR` names.
    pub tmp: PathBuf,
    _root: TempDir,
}

impl Env {
    pub fn new(service: Service) -> Self {
        Self::with(Server::new(service))
    }

    pub fn with(server: Server) -> Self {
        let root = TempDir::new().unwrap();
        let [dir, home, tmp] = ["work", "home", "tmp"].map(|name| {
            let path = root.path().canonicalize().unwrap().join(name);
            fs::create_dir(&path).unwrap();
            path
        });
        Self { server, dir, home, tmp, _root: root }
    }

    /// The binary, with the server's model in `NANOCODE_MODEL`, so that `args` may have a `-m`.
    pub fn nanocode(&self, args: &[&str]) -> Run {
        self.binary(&self.server).args(args)
    }

    /// The binary in the same directories, but sent by `-m` to another server.
    pub fn nanocode_on(&self, server: &Server, args: &[&str]) -> Run {
        let model = ["-m", server.service.model()];
        self.binary(server).args(&model).args(args)
    }

    /// A shell script, with the binary on its `PATH`. It must add `--base-url` itself where
    /// the service has no variable for that.
    pub fn sh(&self, script: &str) -> Run {
        self.program("/bin/sh", &self.server).args(&["-c", script])
    }

    fn binary(&self, server: &Server) -> Run {
        let run = self.program(BINARY, server);
        match server.service.base_variable() {
            Some(_) => run,
            None => run.args(&["--base-url", &server.base_url()]),
        }
    }

    fn program(&self, program: &str, server: &Server) -> Run {
        let binary_dir = Path::new(BINARY).parent().unwrap().display();
        let path = std::env::var("PATH").unwrap_or_default();
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", format!("{binary_dir}:{path}"))
            .env("HOME", &self.home)
            .env("TMPDIR", &self.tmp)
            .env("NANOCODE_MODEL", server.service.model())
            // A request that strays towards a real service ends here, and fails the test.
            .env("HTTPS_PROXY", format!("http://{}", server.address()))
            .envs(server.service.key_variable().map(|name| (name, KEY)));
        for service in Service::ALL {
            let url = server.origin() + service.base_path();
            command.envs(service.base_variable().map(|name| (name, url)));
        }
        Run::new(command)
    }

    /// Like the methods below, takes a path from the working directory, or an absolute one.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.join(name)
    }

    /// Creates the directories on the way too.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn write_executable(&self, name: impl AsRef<Path>, script: &str) -> PathBuf {
        let path = self.write(name, script);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn write_user_config(&self, toml: &str) -> PathBuf {
        self.write(self.home.join(".config/nanocode/config.toml"), toml)
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn read_json_lines(&self, name: impl AsRef<Path>) -> Vec<Value> {
        json_lines(&self.read(name))
    }
}
