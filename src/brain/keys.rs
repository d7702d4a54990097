//! API keys: from the environment, else from `./.env`, which is read for nothing else.

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use super::{Provider, Providers};
use crate::os::{env, read_file};
use crate::secrets::Secrets;

const MAX_DOTENV_LINE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Keys {
    /// The text of `./.env`, or why it cannot be read.
    dotenv: OnceLock<Result<String, String>>,
}

/// Displays as where it came from, never as itself.
pub struct Key<'a> {
    pub variable: &'a str,
    pub value: String,
    is_from_dotenv: bool,
}

impl<'a> Key<'a> {
    pub fn in_env(provider: &'a Provider) -> Option<Self> {
        provider.key_env.iter().find_map(|variable| {
            Some(Self { variable, value: env(variable)?, is_from_dotenv: false })
        })
    }
}

impl fmt::Display for Key<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.variable, if self.is_from_dotenv { " in ./.env" } else { "" })
    }
}

impl Keys {
    pub fn find<'a>(&self, provider: &'a Provider) -> Option<Key<'a>> {
        let in_dotenv = |variable: &'a String| {
            Some(Key { variable, value: self.in_dotenv(variable)?, is_from_dotenv: true })
        };
        Key::in_env(provider).or_else(|| provider.key_env.iter().find_map(in_dotenv))
    }

    /// Every provider's keys, used in this run or not.
    pub fn all(&self, providers: &Providers) -> Secrets {
        let names = providers.iter().flat_map(|provider| &provider.key_env);
        Secrets::new(names.flat_map(|name| [env(name), self.in_dotenv(name)]).flatten())
    }

    /// What is wrong with `./.env`, as the end of a message about a missing key.
    pub fn dotenv_problem(&self, provider: &Provider) -> Option<String> {
        if let Err(problem) = self.dotenv() {
            return Some(format!(" (./.env: {problem})"));
        }
        let is_garbled =
            |name: &&String| self.dotenv_line(name).is_some() && self.in_dotenv(name).is_none();
        let name = provider.key_env.iter().find(is_garbled)?;
        Some(format!(" (./.env: the line for {name} is not of the form NAME=value, with no $)"))
    }

    /// Only the key's own line is parsed: the rest may be in any dialect, or expand without end.
    fn in_dotenv(&self, name: &str) -> Option<String> {
        let line = self.dotenv_line(name).filter(|line| line.len() <= MAX_DOTENV_LINE_BYTES)?;
        // dotenvy would put any variable of the environment in the place of `$NAME`.
        let line = line.replace('$', "\0");
        let (_, value) = dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty() && !value.contains('\0'))
    }

    fn dotenv_line(&self, name: &str) -> Option<&str> {
        let sets_it = |line: &&str| {
            let before_value = line.split(['=', ':']).next().unwrap_or_default();
            before_value.trim_start_matches("export ").trim() == name
        };
        self.dotenv().as_ref().ok()?.split(['\r', '\n']).map(str::trim).rfind(sets_it)
    }

    fn dotenv(&self) -> &Result<String, String> {
        self.dotenv.get_or_init(|| match Path::new(".env") {
            path if path.is_file() => read_file(path).map_err(|error| error.to_string()),
            _ => Ok(String::new()),
        })
    }
}
