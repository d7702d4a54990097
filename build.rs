//! Link settings that make the program cheap to start.
//!
//! They are here, not in `.cargo/config.toml`, because `cargo install` does not read that file.

use std::path::Path;
use std::{env, fs, io};

/// Made by `benches/list-hot-functions`. An entry that matches nothing does no harm.
const HOT_FUNCTIONS: &str = "benches/hot-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    let setting = |name| env::var(name).unwrap_or_default();
    // Not every linker reads scripts, so whoever chooses one gets a plain link.
    let has_usual_linker =
        setting("RUSTC_LINKER").is_empty() && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if !(setting("PROFILE") == "release"
        && setting("TARGET").ends_with("-linux-gnu")
        && has_usual_linker)
    {
        return Ok(());
    }

    // The kernel maps code 64 KB at a time. Scattered, what a run executes maps half the program.
    let hot = fs::read_to_string(HOT_FUNCTIONS)?;
    let gather = |kind: &str| {
        let inputs: String = hot
            .lines()
            .map(|name| format!("*(.{kind}.{name} .{kind}.unlikely.{name})\n"))
            .collect();
        let start_up = format!("*crt*.o(.{kind} .{kind}.*)");
        format!("SECTIONS {{ .{kind}.hot : {{ {start_up}\n{inputs}}} }} INSERT BEFORE .{kind};\n")
    };
    let script = Path::new(&setting("OUT_DIR")).join("hot.ld");
    fs::write(&script, gather("text") + &gather("rodata"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    // At a fixed address, 25,000 pointers in tables that few runs use need no adjusting.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // One shared library less to load.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    Ok(())
}
