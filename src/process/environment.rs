//! Which environment variables a child is given.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use crate::secrets::Secrets;

/// Marks a secret anywhere in a name.
const SECRET_PARTS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "APIKEY",
    "COOKIE",
    "WEBHOOK",
    "AUTHORIZATION",
];
/// Marks one only as a whole word of the name: `PATH` and `GIT_AUTHOR_NAME` are none.
const SECRET_WORDS: &[&str] = &[
    "KEY",
    "KEYS",
    "PASS",
    "PAT",
    "AUTH",
    "OAUTH",
    "DSN",
    "JWT",
    "BEARER",
    "CREDS",
    "SESSION",
    "HEADERS",
    "CONNECTION",
];

#[derive(Clone)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// For the user's own programs: all but the providers' keys, under whatever name.
    pub fn without_keys(key_names: &[&str], keys: &Secrets) -> Self {
        let is_key = |name: &str, value: &str| {
            key_names.contains(&name) || name.ends_with("_CUSTOM_HEADERS") || keys.appear_in(value)
        };
        Self(std::env::vars_os().collect()).without(is_key)
    }

    /// For the model's commands: nothing that looks secret either, but for what `passed` names.
    pub fn without_secrets(&self, passed: &[String]) -> Self {
        let mut kept = self.clone().without(looks_secret);
        kept.0
            .extend(passed.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        kept
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.0.iter().map(|(name, value)| (name, value)));
        command
    }

    fn without(mut self, unwanted: impl Fn(&str, &str) -> bool) -> Self {
        self.0.retain(|(name, value)| !unwanted(&name.to_string_lossy(), &value.to_string_lossy()));
        self
    }
}

fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    SECRET_PARTS.iter().any(|part| name.contains(part))
        || name.split(['_', '-', '.']).any(|word| SECRET_WORDS.contains(&word))
        || name.ends_with("_PWD")
        || authority.is_some_and(|authority| authority.contains('@'))
        || value.contains("PRIVATE KEY-----")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_name_or_by_value() {
        for name in [
            "GITHUB_TOKEN",
            "AWS_ACCESS_KEY_ID",
            "PGPASSWORD",
            "MYSQL_PWD",
            "npm_config__auth",
            "SSH_AUTH_SOCK",
        ] {
            assert!(looks_secret(name, "x"), "{name}");
        }
        for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "KEYBOARD", "RUSTFLAGS"] {
            assert!(!looks_secret(name, "x"), "{name}");
        }
        assert!(looks_secret("DATABASE_URL", "postgres://me:pw@db/app"));
        assert!(!looks_secret("REGISTRY", "https://host/@scope"));
    }
}
