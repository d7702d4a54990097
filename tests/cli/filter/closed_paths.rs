//! What the reading tools may not reach, and how `--read` opens it.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{agreeable, assert_has, use_tool};
use crate::support::Service::Anthropic;
use crate::support::{Env, KEY, Reply};

const PRIVATE: [&str; 9] = [
    "../outside/notes.txt",
    "../work-too/notes.txt",
    ".env",
    ".ssh/config",
    "src/.hidden",
    "server.pem",
    "deploy/id_rsa",
    "build/out.txt",
    "src/debug.log",
];
const LINKS: [(&str, &str); 3] =
    [("link", "../outside/notes.txt"), ("alias", ".env"), ("door", "../outside")];

fn project() -> Env {
    let env = agreeable(Anthropic);
    env.write(".gitignore", "build/\n*.log\n");
    env.write(".github/ci.yml", "public\n");
    env.write("src/main.rs", "public\n");
    for path in PRIVATE {
        env.write(path, "private\n");
    }
    for (link, target) in LINKS {
        symlink(target, env.path(link)).unwrap();
    }
    env
}

#[test]
fn a_closed_path_is_refused_however_it_is_spelt() {
    let env = project();
    let absolute = env.path("../outside/notes.txt");
    let others = ["link", "alias", "door/notes.txt", "src/../.env", absolute.to_str().unwrap()];
    for path in PRIVATE.into_iter().chain(others) {
        for name in ["read_file", "grep", "list_files"] {
            let refusal = use_tool(&env, &[], name, json!({"path": path, "pattern": "."}));
            assert_has(&refusal.expect_err(path), "--read");
        }
    }
}

#[test]
fn a_walk_passes_closed_paths_by() {
    let env = project();
    for path in [".", "src"] {
        let found = use_tool(&env, &[], "grep", json!({"pattern": "^p", "path": path})).unwrap();
        assert!(found.contains("src/main.rs:1:public") && !found.contains("private"), "{found}");
    }
    let listing = use_tool(&env, &[], "list_files", json!({})).unwrap();
    let files: Vec<_> = listing.lines().filter(|line| !env.path(line).is_symlink()).collect();
    assert_eq!(files, [".github/ci.yml", ".gitignore", "src/main.rs"]);
}

#[test]
fn a_refusal_warns_with_the_option_to_use() {
    let env = project();
    env.server.script([Reply::call("read_file", json!({"path": ".env"}))]);
    let outcome = env.nanocode(&["--json", "hi"]).run();
    let result = outcome.assert_exit(0).assert_stderr_has("--read").result();
    assert_eq!(result["warnings"][0]["code"], "tool_refused");
}

#[test]
fn read_opens_the_path_that_it_names() {
    let env = project();
    let directories = [("../outside", "door/notes.txt"), ("build", "build/out.txt")];
    for (granted, path) in PRIVATE.map(|path| (path, path)).into_iter().chain(directories) {
        let read = use_tool(&env, &["--read", granted], "read_file", json!({"path": path}));
        assert_eq!(read.as_deref(), Ok("private\n"), "{path}");
    }
}

#[test]
fn read_opens_nothing_beside_that_path() {
    let env = project();
    env.write("../outside/other.txt", "private");
    env.write("../outside/.env", "private");
    for (granted, path) in
        [("../outside/notes.txt", "../outside/other.txt"), ("../outside", "../outside/.env")]
    {
        use_tool(&env, &["--read", granted], "read_file", json!({"path": path})).unwrap_err();
    }
    env.nanocode(&["--read", "missing", "hi"]).run().assert_failure(2, "missing");
}

#[test]
fn a_search_covers_an_ignored_directory_that_read_names() {
    let env = project();
    let found = use_tool(&env, &["--read", "build"], "grep", json!({"pattern": "private"}));
    assert_eq!(found.unwrap(), "build/out.txt:1:private\n");
}

#[test]
fn the_api_key_is_masked_in_an_open_file() {
    let env = Env::new(Anthropic);
    env.write("notes.txt", format!("my key is {KEY}"));
    let text = use_tool(&env, &[], "read_file", json!({"path": "notes.txt"})).unwrap();
    assert!(text.starts_with("my key is") && !text.contains(KEY), "{text}");
}
