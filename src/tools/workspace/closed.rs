//! The files that stay closed inside a granted directory.

use std::ffi::OsStr;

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
#[rustfmt::skip]
const KEY_FILE_ENDS: &[&str] = &[
    ".pem", ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".kdbx", ".env", ".tfstate",
];
const KEY_FILE_STARTS: &[&str] =
    &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials.json"];

pub fn why_closed(name: &OsStr) -> Option<&'static str> {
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

/// Whether a `.gitignore` that changes from `old` to `new` still ignores all that it did.
pub fn only_adds_rules(old: &[u8], new: &[u8]) -> bool {
    let rules = |bytes: &[u8]| -> Vec<String> {
        let text = String::from_utf8_lossy(bytes);
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Into::into).collect()
    };
    rules(new)
        .strip_prefix(&rules(old)[..])
        .is_some_and(|added| added.iter().all(|rule| !rule.starts_with('!')))
}
