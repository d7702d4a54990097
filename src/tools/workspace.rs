//! Which paths the file tools may reach, and the only way they reach them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use ignore::WalkBuilder;

use crate::outcome::Refusal;
use crate::process::{Grants, resolve};
use crate::text::FileCursor;

/// Where the model finds the input of `--search`.
pub const SPOOL_PATH: &str = "/dev/stdin";

/// Hidden names that projects publish.
#[rustfmt::skip]
const WELL_KNOWN: &[&str] = &[
    ".github", ".gitlab", ".gitlab-ci.yml", ".circleci", ".ci", ".travis.yml", ".gitignore", ".gitattributes",
    ".gitkeep", ".editorconfig", ".dockerignore", ".pre-commit-config.yaml", ".env.example", ".env.sample",
    ".env.template", ".nvmrc", ".node-version", ".python-version", ".ruby-version", ".tool-versions", ".flake8",
    ".rustfmt.toml", ".clippy.toml", ".ruff.toml", ".clang-format", ".clang-tidy", ".rubocop.yml",
];
/// The same, for those that come with many endings.
const WELL_KNOWN_STARTS: &[&str] =
    &[".eslint", ".prettier", ".babelrc", ".golangci", ".markdownlint"];
const KEY_FILE_ENDS: &[&str] = &[
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".p8",
    ".ppk",
    ".jks",
    ".keystore",
    ".kdbx",
    ".env",
    ".tfstate",
];
const KEY_FILE_STARTS: &[&str] =
    &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials.json"];

pub struct Workspace {
    grants: Grants,
    pub(super) spool: Option<File>,
}

/// A path that may be reached, with its links resolved.
pub struct Place<'a> {
    pub path: PathBuf,
    /// The granted path that it lies in, or is.
    root: &'a Path,
}

impl Workspace {
    pub fn new(grants: Grants, spool: Option<File>) -> Self {
        Self { grants, spool }
    }

    pub fn for_reading(&self, typed: &str) -> Result<Place<'_>> {
        let path = self.resolve(typed)?;
        let roots = self.grants.read.iter().chain([&self.grants.directory]);
        let Some(root) =
            roots.filter(|root| path.starts_with(root)).max_by_key(|root| root.as_os_str().len())
        else {
            bail!(Refusal(format!(
                "{typed} is outside the working directory; --read PATH allows it"
            )));
        };
        let below = path.strip_prefix(root)?;
        let is_ignored = || {
            let mut matchers = self.walker(root, root).build_matchers();
            matchers.iter_mut().any(|matcher| matcher.matched(below, path.is_dir()).is_ignore())
        };
        let reason = below
            .iter()
            .find_map(why_closed)
            .or_else(|| (path != *root && is_ignored()).then_some("git-ignored"));
        match reason {
            Some(reason) => {
                bail!(Refusal(format!("{typed} is closed, being {reason}; --read PATH opens it")))
            }
            None => Ok(Place { path, root }),
        }
    }

    pub fn for_writing(&self, typed: &str) -> Result<Place<'_>> {
        let (path, root) = (self.resolve(typed)?, &self.grants.directory);
        let Ok(below) = path.strip_prefix(root) else {
            bail!(Refusal(format!(
                "{typed} is outside the working directory, where --write does not reach"
            )));
        };
        if below.iter().any(|name| name.eq_ignore_ascii_case(".git")) || self.is_protected(&path) {
            bail!(Refusal(format!("{typed} is protected, and no option lets it be written")));
        }
        Ok(Place { root, ..self.for_reading(typed)? })
    }

    /// Writes a place that `for_writing` gave.
    pub fn write(&self, place: &Place<'_>, contents: &[u8]) -> Result<()> {
        if place.path.ends_with(".gitignore") && !self.grants.read.contains(&place.path) {
            let mut old = Vec::new();
            if place.path.exists() {
                place.open()?.read_to_end(&mut old)?;
            }
            let rules = |bytes: &[u8]| -> Vec<String> {
                let text = String::from_utf8_lossy(bytes);
                let lines = text.trim_start_matches('\u{feff}').lines();
                lines
                    .filter(|line| !line.is_empty() && !line.starts_with('#'))
                    .map(Into::into)
                    .collect()
            };
            let is_narrower = |added: &[String]| added.iter().all(|rule| !rule.starts_with('!'));
            if !rules(contents).strip_prefix(&rules(&old)[..]).is_some_and(is_narrower) {
                bail!(Refusal("that could open ignored files; rules can only be added at the end, unless --read names this file".into()));
            }
        }
        Ok(place.replace(contents)?)
    }

    /// The spool, or else the file at `typed`.
    pub fn open(&self, typed: &str) -> Result<Box<dyn Read + '_>> {
        match &self.spool {
            Some(spool) if typed == SPOOL_PATH => Ok(Box::new(FileCursor::new(spool))),
            _ => Ok(Box::new(self.for_reading(typed)?.open().with_context(|| typed.to_owned())?)),
        }
    }

    /// The open files at or below `place`, in the order of their names. Links are not followed.
    pub fn walk(
        &self,
        place: &Place<'_>,
    ) -> impl Iterator<Item = Result<ignore::DirEntry, ignore::Error>> {
        // Each path that `--read` names is walked on its own terms, even inside a closed one.
        let named = self
            .grants
            .read
            .iter()
            .filter(|named| named.starts_with(&place.path) && **named != place.path);
        let starts: BTreeMap<_, _> = named
            .map(|named| (named.as_path(), named.as_path()))
            .chain([(place.path.as_path(), place.root)])
            .collect();
        let walks: Vec<_> = starts
            .into_iter()
            .map(|(start, root)| {
                let (mut walker, named) = (self.walker(start, root), self.grants.read.clone());
                walker.sort_by_file_path(|a, b| a.as_os_str().cmp(b.as_os_str()));
                walker
                    .filter_entry(move |entry| {
                        why_closed(entry.file_name()).is_none()
                            && !named.iter().any(|path| path == entry.path())
                    })
                    .build()
            })
            .collect();
        walks.into_iter().flatten().filter(|entry| {
            !entry.as_ref().is_ok_and(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
        })
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        self.grants.protected.iter().any(|protected| path.starts_with(protected))
    }

    /// A path as the model would write it.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.grants.directory).unwrap_or(path)
    }

    fn walker(&self, start: &Path, root: &Path) -> WalkBuilder {
        // What `--read` names is wanted whatever git thinks of it.
        let heeds_git = !self.grants.read.iter().any(|named| named == root);
        let in_repository = root.ancestors().any(|directory| directory.join(".git").exists());
        let mut walker = WalkBuilder::new(start);
        walker
            .standard_filters(false)
            .parents(heeds_git && (in_repository || start != root))
            .require_git(in_repository);
        walker.git_ignore(heeds_git).git_exclude(heeds_git).git_global(heeds_git);
        walker
    }

    fn resolve(&self, typed: &str) -> Result<PathBuf> {
        resolve(&self.grants.directory.join(typed)).with_context(|| typed.to_owned())
    }
}

impl Place<'_> {
    pub fn open(&self) -> io::Result<File> {
        open_below(&self.directory()?, self.below(&self.path))
    }

    /// Opens files below this place quickly, one after another.
    pub fn opener(&self) -> io::Result<impl Fn(&Path) -> io::Result<File>> {
        let directory = self.directory()?;
        Ok(move |path: &Path| open_below(&directory, self.below(path)))
    }

    /// Replaces the file in one step, so that no reader or kill finds half of it.
    fn replace(&self, contents: &[u8]) -> io::Result<()> {
        let (directory, path) = (self.directory()?, self.below(&self.path));
        let old = directory.metadata(path).ok();
        match &old {
            Some(old) if !old.is_file() => return Err(io::Error::other("not a regular file")),
            Some(old) if old.permissions().readonly() => {
                return Err(io::Error::other("the file is read-only"));
            }
            Some(_) => {}
            None => directory.create_dir_all(path.parent().unwrap_or(path))?,
        }
        let temporary = path.with_file_name(format!(".nanocode-{:016x}", fastrand::u64(..)));
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let mut file = directory
            .open_with(&temporary, OpenOptions::new().write(true).create_new(true).mode(mode))?;
        let written = file.write_all(contents).and_then(|()| {
            if let Some(old) = old {
                // Only root may give a file away, and only root has to.
                let _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
                file.set_permissions(old.permissions())?;
            }
            file.sync_all()?;
            directory.rename(&temporary, &directory, path)
        });
        written.inspect_err(|_| drop(directory.remove_file(&temporary)))
    }

    /// Opening through this handle cannot leave it, even if a link has appeared since the check.
    fn directory(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(self.base(), cap_std::ambient_authority())
    }

    fn below<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.base()).unwrap_or(path)
    }

    fn base(&self) -> &Path {
        self.root
            .parent()
            .filter(|_| self.root == self.path && !self.root.is_dir())
            .unwrap_or(self.root)
    }
}

fn open_below(directory: &Dir, path: &Path) -> io::Result<File> {
    // Opening a named pipe would wait for a writer.
    let mut options = OpenOptions::new();
    let file = directory
        .open_with(Path::new(".").join(path), options.read(true).custom_flags(libc::O_NONBLOCK))?;
    match file.metadata()? {
        found if found.is_file() => Ok(file.into_std()),
        found if found.is_dir() => {
            Err(io::Error::new(ErrorKind::IsADirectory, "a directory; use list_files"))
        }
        _ => Err(io::Error::other("not a regular file")),
    }
}

fn why_closed(name: &OsStr) -> Option<&'static str> {
    let name = name.to_string_lossy().to_ascii_lowercase();
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    if name.starts_with('.') && !WELL_KNOWN.contains(&name.as_str()) && !starts(WELL_KNOWN_STARTS) {
        Some("hidden")
    } else if KEY_FILE_ENDS.iter().any(|end| name.ends_with(end)) || starts(KEY_FILE_STARTS) {
        Some("a key file")
    } else {
        None
    }
}
