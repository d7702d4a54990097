//! Which paths the file tools may reach, and the only way they reach them.

mod closed;
mod place;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use ignore::WalkBuilder;

pub use place::Place;

use crate::os::FileCursor;
use crate::outcome::Refusal;
use crate::process::{Grants, resolve};
use closed::{only_adds_rules, why_closed};

/// Where the model finds the input of `--search`.
pub const SPOOL_PATH: &str = "/dev/stdin";

pub struct Workspace {
    grants: Grants,
    pub(super) spool: Option<File>,
    /// Walks pass it by, or each new entry would change their results, and no replay would match.
    cache: Option<PathBuf>,
    /// Two records of `--each` may change one file at once.
    changing: Mutex<()>,
}

impl Workspace {
    pub fn new(grants: Grants, spool: Option<File>, cache: Option<&Path>) -> Self {
        let cache = cache.and_then(|cache| resolve(&grants.directory.join(cache)).ok());
        Self { grants, spool, cache, changing: Mutex::default() }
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
            let mut matchers = self.walker(root).build_matchers();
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

    fn for_writing(&self, typed: &str) -> Result<Place<'_>> {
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

    /// Replaces the file at `typed` with what `edit` makes of it.
    pub fn change(
        &self,
        typed: &str,
        edit: impl FnOnce(&Place<'_>) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let _alone = self.changing.lock().unwrap();
        let place = self.for_writing(typed)?;
        let contents = edit(&place).with_context(|| typed.to_owned())?;
        if place.path.ends_with(".gitignore") && !self.grants.read.contains(&place.path) {
            let old = if place.path.exists() { place.read()? } else { Vec::new() };
            if !only_adds_rules(&old, &contents) {
                let advice = "rules can only be added at the end, unless --read names this file";
                bail!(Refusal(format!("{typed}: that could open ignored files; {advice}")));
            }
        }
        place.replace(&contents).with_context(|| typed.to_owned())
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
        let mut roots_by_start = BTreeMap::from([(place.path.as_path(), place.root)]);
        // Each path that `--read` names is walked on its own terms, even inside a closed one.
        for named in self.grants.read.iter().filter(|named| named.starts_with(&place.path)) {
            roots_by_start.entry(named).or_insert(named);
        }
        let mut walks = Vec::new();
        for (start, root) in roots_by_start {
            let cache = self.cache.iter().filter(|cache| !start.starts_with(cache));
            let passed_by: Vec<_> = self.grants.read.iter().chain(cache).cloned().collect();
            // From the root, so that the same ignore files apply wherever a walk starts.
            let (start, levels) = (start.to_owned(), start.iter().count() - root.iter().count());
            let is_wanted = move |entry: &ignore::DirEntry| {
                (entry.depth() > levels || start.starts_with(entry.path()))
                    && why_closed(entry.file_name()).is_none()
                    && !passed_by.iter().any(|path| path == entry.path())
            };
            let by_bytes = |a: &Path, b: &Path| a.as_os_str().cmp(b.as_os_str());
            walks.push(
                self.walker(root).sort_by_file_path(by_bytes).filter_entry(is_wanted).build(),
            );
        }
        let is_directory =
            |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
        walks.into_iter().flatten().filter(move |entry| !entry.as_ref().is_ok_and(is_directory))
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        self.grants.protected.iter().any(|protected| path.starts_with(protected))
    }

    /// A path as the model would write it.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.grants.directory).unwrap_or(path)
    }

    fn walker(&self, root: &Path) -> WalkBuilder {
        // What `--read` names is wanted whatever git thinks of it.
        let heeds_git = !self.grants.read.iter().any(|named| named == root);
        let in_repository = root.ancestors().any(|directory| directory.join(".git").exists());
        let mut walker = WalkBuilder::new(root);
        walker
            .standard_filters(false)
            .parents(heeds_git && in_repository)
            .require_git(in_repository);
        walker.git_ignore(heeds_git).git_exclude(heeds_git).git_global(heeds_git);
        walker
    }

    fn resolve(&self, typed: &str) -> Result<PathBuf> {
        resolve(&self.grants.directory.join(typed)).with_context(|| typed.to_owned())
    }
}
