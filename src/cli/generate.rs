//! The man page and the shell completions.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::args::{Args, Generated};
use crate::brain::Providers;

/// All of the man page but its options.
const MANUAL: &str = include_str!("manual.roff");
/// `mandoc -Tlint` objects to longer lines of text.
const ROFF_LINE_BYTES: usize = 78;

pub fn generate(what: Generated) -> Result<String> {
    match what {
        Generated::Man => man_page(),
        Generated::Bash => completions(Shell::Bash),
        Generated::Zsh => completions(Shell::Zsh),
        Generated::Fish => completions(Shell::Fish),
    }
}

fn man_page() -> Result<String> {
    let mut roff = Vec::new();
    clap_mangen::Man::new(Args::command().mut_args(as_sentences))
        .render_options_section(&mut roff)?;
    let roff = String::from_utf8(roff)?;
    // Only the first heading, OPTIONS, is a section: the groups are parts of it.
    let options = roff.replace(".SH", ".SS").replacen(".SS", ".SH", 1);
    let options: Vec<_> = options.lines().map(wrap).collect();
    Ok(MANUAL
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@OPTIONS@", &options.join("\n")))
}

/// Ends the help with a full stop, and names the values in place of a list with a line for each.
fn as_sentences(option: Arg) -> Arg {
    let values = option.get_action().takes_values().then(|| option.get_possible_values());
    let names: Vec<_> = values.iter().flatten().map(|value| value.get_name()).collect();
    let mut help = format!("{}.", option.get_help().cloned().unwrap_or_default());
    if names.is_empty() {
        return option.help(help);
    }
    help += &format!(" One of: {}.", names.join(", "));
    option.help(help).hide_possible_values(true)
}

fn wrap(line: &str) -> String {
    if line.starts_with('.') {
        return line.into();
    }
    let mut lines: Vec<String> = Vec::new();
    for word in line.split_whitespace() {
        match lines.last_mut().filter(|last| last.len() + word.len() < ROFF_LINE_BYTES) {
            Some(last) => last.extend([" ", word]),
            // At the start of a line, `.env` would be a request.
            None if word.starts_with('.') => lines.push(format!("\\&{word}")),
            None => lines.push(word.into()),
        }
    }
    lines.join("\n")
}

fn completions(shell: Shell) -> Result<String> {
    let providers: Vec<_> =
        Providers::default().iter().map(|provider| format!("{}:", provider.name)).collect();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut completable(&providers), "nanocode", &mut script);
    let (script, providers) = (String::from_utf8(script)?, providers.join(" "));

    // The model's name follows its provider with no space, which only fish knows by itself.
    Ok(match shell {
        Shell::Bash => {
            let offer = format!("COMPREPLY=($(compgen -W \"{providers}\"");
            script.replace(&offer, &format!("compopt -o nospace 2>/dev/null; {offer}"))
        }
        Shell::Zsh => {
            let providers = providers.replace(':', "\\:");
            let offer = format!("{{compadd -S \"\" {providers}}}");
            let script = script.replace(&format!("({providers})"), &offer);
            // With two colons, no option is completed after the prompt.
            script.replace("'*::prompt", "'*:prompt")
        }
        _ => script,
    })
}

/// The options, each with what a shell should offer for its value.
fn completable(providers: &[String]) -> Command {
    // Clap borrows its values for good, and the process ends once the script is printed.
    let providers = providers.iter().map(|name| &*name.clone().leak());
    let hinted = Args::command().mut_args(|option| match option.get_value_hint() {
        // For bash, only this hint quotes spaces and marks directories.
        ValueHint::AnyPath => option.value_hint(ValueHint::FilePath),
        // Else files are offered for a number or a claim.
        ValueHint::Unknown if option.get_action().takes_values() && !option.is_positional() => {
            option.value_hint(ValueHint::Other)
        }
        _ => option,
    });
    // Zsh would take the colon of `[PROVIDER:]NAME` for the end of that name.
    hinted.mut_arg("model", |option| {
        option.value_name("MODEL").value_parser(PossibleValuesParser::new(providers))
    })
}
