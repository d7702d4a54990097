//! From what was typed to settings that no longer change.

mod args;
mod check;
mod config;
mod generate;
mod settings;
mod values;

use std::ffi::OsString;

use anyhow::Result;
use clap::Parser;

pub use config::{Config, Origin};
pub use settings::{Mode, Settings};

use crate::outcome::fail;
use args::Args;

/// All that an agent file's caller can choose besides the prompt.
const AGENT_OPTIONS: [&str; 4] = ["--json", "--events", "-q", "-v"];

pub enum Invocation {
    /// Help, the version, the man page or completions.
    Print(String),
    Run(Box<Settings>),
}

/// The arguments, the program's name first, with all after an agent file marked as prompt.
pub struct CommandLine(Vec<OsString>);

impl CommandLine {
    pub fn new(arguments: impl IntoIterator<Item = OsString>) -> Self {
        let mut arguments: Vec<_> = arguments.into_iter().collect();
        let agent_end = options_of(&arguments).iter().enumerate().find_map(|(at, argument)| {
            let is_joined = argument.as_encoded_bytes().starts_with(b"--agent=");
            (is_joined || argument == "--agent").then_some(at + if is_joined { 1 } else { 2 })
        });
        if let Some(end) = agent_end.filter(|&end| end <= arguments.len()) {
            let rest = arguments.split_off(end);
            let (before, after) = rest.split_at(options_of(&rest).len());
            let (options, words): (Vec<_>, Vec<_>) = before
                .iter()
                .cloned()
                .partition(|argument| AGENT_OPTIONS.iter().any(|option| argument == option));
            arguments.extend([options, vec!["--".into()], words].concat());
            arguments.extend(after.iter().skip(1).cloned());
        }
        Self(arguments)
    }

    /// For a failure to parse, which has to be reported in the format asked for.
    pub fn asks_for_json(&self) -> bool {
        options_of(&self.0).iter().any(|argument| argument == "--json" || argument == "--events")
    }

    pub fn parse(&self) -> Result<Invocation> {
        let typed = match Args::try_parse_from(&self.0) {
            Ok(typed) => typed,
            Err(help) if !help.use_stderr() => return Ok(Invocation::Print(help.to_string())),
            Err(error) => fail!(BadArguments, "{}", explain(&error)),
        };
        if typed.program.short_help {
            return Ok(Invocation::Print(include_str!("short-help.txt").into()));
        } else if let Some(what) = typed.program.generate {
            return Ok(Invocation::Print(generate::generate(what)?));
        }

        let users = Config::users_path().filter(|path| !typed.program.no_config && path.exists());
        let named = typed.program.config.clone().or(typed.program.agent.clone());
        let paths =
            [users.zip(Some(Origin::User)), named.zip(Some(Origin::Named))].into_iter().flatten();
        let configs =
            paths.map(|(path, origin)| Config::read(&path, origin)).collect::<Result<Vec<_>>>()?;
        check::typed_options(&typed, &configs)?;
        let layered = self.over(&configs)?;
        Ok(Invocation::Run(Settings::new(typed, layered, configs)?.into()))
    }

    /// The typed arguments after those of the configs, where the last of an option wins.
    fn over(&self, configs: &[Config]) -> Result<Option<Args>> {
        let mut options: Vec<&(String, Vec<OsString>)> = Vec::new();
        for option in configs.iter().flat_map(|config| &config.options) {
            options.retain(|(key, _)| *key != option.0 || key == "option");
            options.push(option);
        }
        let layered = self
            .0
            .iter()
            .take(1)
            .chain(options.iter().flat_map(|(_, arguments)| arguments))
            .chain(self.0.iter().skip(1));
        match (!options.is_empty()).then(|| Args::try_parse_from(layered)).transpose() {
            Ok(args) => Ok(args),
            Err(error) => fail!(BadArguments, "{}", explain(&error)),
        }
    }
}

fn options_of(arguments: &[OsString]) -> &[OsString] {
    arguments.split(|argument| argument == "--").next().unwrap_or_default()
}

/// Clap's message and tips, on one line.
fn explain(error: &clap::Error) -> String {
    let text =
        error.to_string().replace("number would be zero for non-zero type", "it must be 1 or more");
    let lines = text.trim_start_matches("error: ").lines().map(str::trim);
    let said = lines.take_while(|line| {
        !line.starts_with("Usage:") && !line.starts_with("For more information")
    });
    let said: Vec<_> =
        said.filter(|line| !line.is_empty()).map(|line| line.trim_start_matches("tip: ")).collect();
    format!("{}; see nanocode --help", said.join("; "))
}
