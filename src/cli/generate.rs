//! The man page and the shell completions.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::args::{Args, Generated};

pub fn generate(what: Generated) -> Result<String> {
    let mut text = Vec::new();
    let mut complete =
        |shell| clap_complete::generate(shell, &mut Args::command(), "nanocode", &mut text);
    match what {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Man => clap_mangen::Man::new(Args::command()).render(&mut text)?,
    }
    Ok(String::from_utf8(text)?)
}
