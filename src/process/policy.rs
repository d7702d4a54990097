//! What a sandboxed command may read and write, worked out once for a run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os::read_file;

#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix", "/gnu", "/snap",
    "/home/linuxbrew", "/run/current-system",
    // Often a link to somewhere in /run.
    "/etc/resolv.conf",
];
/// Below the home directory.
#[rustfmt::skip]
const TOOLCHAINS: &[&str] = &[
    ".local/bin", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx",
    ".local/share/mise", ".local/share/pnpm", ".local/share/fnm", ".npm-global", ".bun", ".deno", ".sdkman", ".ghcup",
    ".m2/repository", "miniconda3", "anaconda3", "miniforge3", "micromamba",
];
/// Toolchains that are found through a variable, with the place below the home directory that
/// they take without it. Commands get another home, so they are told the real place.
const TOOLCHAIN_VARIABLES: &[(&str, Option<&str>)] = &[
    ("CARGO_HOME", Some(".cargo")),
    ("RUSTUP_HOME", Some(".rustup")),
    ("PYENV_ROOT", Some(".pyenv")),
    ("PYTHONUSERBASE", Some(".local")),
    ("NVM_DIR", Some(".nvm")),
    ("VOLTA_HOME", Some(".volta")),
    ("RBENV_ROOT", Some(".rbenv")),
    ("ASDF_DATA_DIR", Some(".asdf")),
    ("GOMODCACHE", Some("go/pkg/mod")),
    ("GOROOT", None),
    ("JAVA_HOME", None),
    ("VIRTUAL_ENV", None),
    ("CONDA_PREFIX", None),
    ("SSL_CERT_FILE", None),
];
/// All that Cargo needs of its home, which also holds registry tokens.
#[rustfmt::skip]
const CARGO_PARTS: &[&str] = &[
    "bin", "registry", "git", "config.toml", "config", ".package-cache", ".package-cache-mutate", ".global-cache",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Level {
    #[default]
    Strict,
    Basic,
    Off,
}

/// What the command line allows. All paths are canonical.
#[derive(Clone, Default)]
pub struct Grants {
    pub directory: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: bool,
    pub net: bool,
    /// Never written, whatever else is allowed.
    pub protected: Vec<PathBuf>,
}

/// What the helper process enforces.
#[derive(Serialize, Deserialize)]
pub struct Policy {
    pub level: Level,
    pub net: bool,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// The rest needs `Level::Strict`.
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// The file shown in place of a hidden one.
    pub stand_in: PathBuf,
}

impl Policy {
    #[cfg(target_os = "linux")]
    pub const SHARED_MEMORY: &str = "/dev/shm";

    pub fn new(level: Level, grants: &Grants, scratch: &Path, stand_in: PathBuf) -> Self {
        let system = SYSTEM.iter().filter_map(|path| Path::new(path).canonicalize().ok());
        let mut policy = Self {
            level,
            net: grants.net,
            readable: system
                .chain(toolchains())
                .chain(linked_repository(&grants.directory))
                .collect(),
            writable: vec![scratch.into()],
            read_only: [&grants.protected[..], &[grants.directory.join(".git")]].concat(),
            hidden: Vec::new(),
            stand_in,
        };
        policy.writable.extend(grants.write.then(|| grants.directory.clone()));
        for root in grants.read.iter().chain([&grants.directory]) {
            policy.readable.push(root.clone());
            if level == Level::Strict {
                policy.survey(root, &grants.read);
            }
        }
        policy.read_only.retain(|path| grants.write && path.starts_with(&grants.directory));
        policy.read_only.sort();
        policy.read_only.dedup();
        policy
    }

    /// Whether the command gets an empty `/dev/shm`, which would cover anything granted there.
    #[cfg(target_os = "linux")]
    pub fn has_own_shared_memory(&self) -> bool {
        let mut granted = self.readable.iter().chain(&self.writable);
        self.level == Level::Strict
            && Path::new(Self::SHARED_MEMORY).is_dir()
            && !granted.any(|path| path.starts_with(Self::SHARED_MEMORY))
    }

    /// Finds the `.env` files and the repositories below `directory`.
    fn survey(&mut self, directory: &Path, named: &[PathBuf]) {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name == ".git" {
                self.read_only.extend(super::links_and_target(&entry.path()));
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !is_generated(&entry.path()) {
                    self.survey(&entry.path(), named);
                }
            } else if is_dotenv(&name.to_string_lossy()) {
                let file = entry.path().canonicalize().ok();
                self.hidden.extend(file.filter(|file| file.is_file() && !named.contains(file)));
            }
        }
    }
}

/// Downloads and build products are most of a tree, and hold nothing of the user's.
fn is_generated(directory: &Path) -> bool {
    let is = |name, proof| directory.ends_with(name) && directory.join(proof).exists();
    directory.ends_with("node_modules") || is("target", "CACHEDIR.TAG") || is(".venv", "pyvenv.cfg")
}

/// In a linked worktree or a submodule, `.git` is a file that names the repository.
fn linked_repository(directory: &Path) -> Option<PathBuf> {
    let follow = |base: &Path, file: &str, label: &str| {
        let text = read_file(&base.join(file)).ok()?;
        base.join(text.lines().find_map(|line| line.trim().strip_prefix(label))?.trim())
            .canonicalize()
            .ok()
    };
    let own = follow(directory, ".git", "gitdir:")?;
    // Anyone can write that file, so the repository has to name this directory in turn.
    let is_mutual = follow(&own, "gitdir", "") == Some(directory.join(".git"))
        || follow(&own, "config", "worktree =").is_some_and(|worktree| worktree == directory);
    let common = follow(&own, "commondir", "").unwrap_or(own.clone());
    (is_mutual
        && own.starts_with(&common)
        && common.join("HEAD").is_file()
        && common.join("objects").is_dir())
    .then_some(common)
}

fn is_dotenv(name: &str) -> bool {
    let is_sample = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    name == ".env" || name == ".envrc" || (name.starts_with(".env.") && !is_sample)
}

/// Each variable of a toolchain that is installed, with its value.
pub fn toolchain_variables() -> impl Iterator<Item = (&'static str, PathBuf)> {
    TOOLCHAIN_VARIABLES.iter().filter_map(|&(name, below_home)| {
        let place = std::env::var_os(name)
            .map(Into::into)
            .or_else(|| Some(std::env::home_dir()?.join(below_home?)));
        Some((name, place.filter(|place: &PathBuf| place.exists())?))
    })
}

fn toolchains() -> Vec<PathBuf> {
    let home = std::env::home_dir()
        .and_then(|home| home.canonicalize().ok())
        .unwrap_or_else(|| "/".into());
    let mut paths: Vec<_> = TOOLCHAINS.iter().map(|below| home.join(below)).collect();
    for (name, place) in toolchain_variables() {
        match name {
            "CARGO_HOME" => paths.extend(CARGO_PARTS.iter().map(|part| place.join(part))),
            // Only its `bin` and `lib`, which are listed above.
            "PYTHONUSERBASE" => {}
            _ => paths.push(place),
        }
    }
    for programs in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|path| path.is_absolute())
    {
        let is_virtual_env = programs.with_file_name("pyvenv.cfg").is_file();
        paths.push(if is_virtual_env { programs.join("..") } else { programs });
    }
    let existing = paths.into_iter().filter_map(|path| path.canonicalize().ok());
    existing.filter(|path| !home.starts_with(path)).collect()
}
