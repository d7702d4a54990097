use std::io::{self, Read};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use serde::Deserialize;
use serde_json::Value;

use super::workspace::Place;
use super::{CallContext, Reply, SPOOL_PATH, Tool, Watched, Workspace, arguments, spec};
use crate::message::ToolSpec;
use crate::text::excerpt;

const EXCERPT_BYTES: usize = 400;
const MAX_LINE_BYTES: usize = 256 << 20;

pub struct Grep(pub Arc<Workspace>);

#[derive(Deserialize)]
struct Arguments<'a> {
    pattern: &'a str,
    path: Option<&'a str>,
}

struct Search<'a> {
    matcher: RegexMatcher,
    searcher: Searcher,
    watch: &'a dyn Fn() -> Result<()>,
    found: Found,
}

struct Found {
    lines: String,
    max_bytes: usize,
    is_full: bool,
}

/// Takes the matches of one file.
struct Matches<'a> {
    name: &'a str,
    matcher: &'a RegexMatcher,
    found: &'a mut Found,
    is_binary: bool,
}

impl Tool for Grep {
    fn spec(&self) -> ToolSpec {
        let description = "Search a file or directory for a regular expression; (?i) ignores case. Gives path:line:text.";
        spec("grep", description, &[("pattern", "string"), ("path?", "string")])
    }

    fn run(&self, input: &Value, context: &CallContext<'_>) -> Result<Reply> {
        let Arguments { pattern, path } = arguments(input)?;
        let has_spool = self.0.spool.is_some();
        let path = path.unwrap_or(if has_spool { SPOOL_PATH } else { "." });
        let watch = context.watch();
        let mut search = Search {
            matcher: RegexMatcherBuilder::new()
                .multi_line(true)
                .crlf(true)
                .line_terminator(Some(b'\n'))
                .build(pattern)?,
            searcher: SearcherBuilder::new().heap_limit(Some(MAX_LINE_BYTES)).build(),
            watch: &watch,
            found: Found { lines: String::new(), max_bytes: context.max_bytes, is_full: false },
        };
        let place =
            (!has_spool || path != SPOOL_PATH).then(|| self.0.for_reading(path)).transpose()?;
        match place.filter(|place| place.path.is_dir()) {
            None => search.file(path, self.0.open(path)?).with_context(|| path.to_owned())?,
            Some(place) => search.directory(&self.0, &place)?,
        }
        Ok(match search.found {
            Found { is_full: true, lines, .. } => {
                lines + "[More matches were left out; narrow the pattern or path.]"
            }
            Found { lines, .. } if lines.is_empty() => "[no matches]".into(),
            Found { lines, .. } => lines,
        }
        .into())
    }
}

impl Search<'_> {
    fn directory(&mut self, workspace: &Workspace, place: &Place<'_>) -> Result<()> {
        self.searcher.set_binary_detection(BinaryDetection::convert(0));
        let open = place.opener()?;
        let leads_out = |link: &str| {
            workspace.for_reading(link).is_ok_and(|to| !to.path.starts_with(&place.path))
        };
        for entry in workspace.walk(place) {
            let searched = entry.map_err(anyhow::Error::from).and_then(|entry| {
                let name = workspace.shown(entry.path()).to_string_lossy();
                if entry.path_is_symlink() && leads_out(&name) {
                    bail!("{name} is a link; give it as the path");
                }
                // The session holds this very call, which would match itself.
                let is_own = name.ends_with(".jsonl") && workspace.is_protected(entry.path());
                if is_own || !entry.file_type().is_some_and(|kind| kind.is_file()) {
                    return Ok(());
                }
                open(entry.path())
                    .and_then(|file| self.file(&name, file))
                    .with_context(|| name.into_owned())
            });
            if let Err(error) = searched {
                (self.watch)()?;
                self.found.add(&format!("[not searched: {error:#}]\n"));
            }
            if self.found.is_full {
                break;
            }
        }
        Ok(())
    }

    fn file(&mut self, name: &str, file: impl Read) -> io::Result<()> {
        let Self { matcher, searcher, watch, found } = self;
        let matches = Matches { name, matcher, found, is_binary: false };
        let searched = searcher.search_reader(&*matcher, Watched(file, *watch), matches);
        searched.map_err(|error| match error.to_string().contains("allocation limit") {
            true => io::Error::other(format!("a line is longer than {} MiB", MAX_LINE_BYTES >> 20)),
            false => error,
        })
    }
}

impl Found {
    fn add(&mut self, line: &str) {
        self.is_full = self.lines.len() + line.len() > self.max_bytes;
        self.lines += if self.is_full { "" } else { line };
    }
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, matched: &SinkMatch<'_>) -> io::Result<bool> {
        let name = self.name;
        // It may be a program, or a log in which a crash left a hole: the model can tell which.
        if self.is_binary {
            self.found.add(&format!("[{name} matches, but has NUL bytes; give it as the path]\n"));
            return Ok(false);
        }
        let line = String::from_utf8_lossy(matched.bytes());
        let at = self.matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
        let number = matched.line_number().unwrap_or_default();
        self.found
            .add(&format!("{name}:{number}:{}\n", excerpt(line.trim_end(), at, EXCERPT_BYTES)));
        Ok(!self.found.is_full)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(true)
    }
}
