//! Combinations of options that cannot mean what the user hopes.

use anyhow::Result;

use super::args::Args;
use super::config::Config;
use crate::outcome::fail;

/// An option's name, and whether it was given.
type Given = (&'static str, bool);

/// Only for what was typed: a config may hold a default for a mode that this run is not in.
pub fn typed_options(typed: &Args, configs: &[Config]) -> Result<()> {
    let is_configured = |key: &str| configs.iter().any(|config| config.sets(key));
    let (records, tools) = (&typed.records, &typed.tools);
    let has_records = records.each
        || records.filter.is_some()
        || is_configured("each")
        || is_configured("filter");
    let runs_commands =
        tools.shell || tools.verify.is_some() || is_configured("shell") || is_configured("verify");
    // These get no answer, so their exit 0 would pass for a check that was never made.
    let Args { memory, model, .. } = typed;
    for mode in [("--show", memory.show), ("--compact", memory.compact), ("--models", model.models)]
    {
        checks(typed).into_iter().try_for_each(|check| at_most_one(&[mode, check]))?;
    }
    needs(
        ("--each or --filter", has_records),
        &[
            ("--jobs", records.jobs.is_some()),
            ("--null", records.null),
            ("--chunk", records.chunk.is_some()),
        ],
    )?;
    needs(
        ("--search", typed.input.search || is_configured("search")),
        &[("--max-input", typed.input.max_input.is_some())],
    )?;
    needs(
        ("--shell or --verify", runs_commands),
        &[("--net", tools.net), ("--env", !tools.env.is_empty())],
    )
}

pub fn combination(args: &Args) -> Result<()> {
    let Args { input, memory, output, records, limits, .. } = args;
    let (each, filter) = (("--each", records.each), ("--filter", records.filter.is_some()));
    let many = if filter.1 { filter } else { each };
    let (assert, search) = (("--assert", output.assert.is_some()), ("--search", input.search));
    let (show, chat) = (("--show", memory.show), ("--chat", memory.chat));
    let (dry_run, no_stdin) = (("--dry-run", output.dry_run), ("--no-stdin", input.no_stdin));
    let [undo, reset, compact] =
        [("--undo", memory.undo), ("--reset", memory.reset), ("--compact", memory.compact)];

    at_most_one(&[
        ("--schema", output.schema.is_some()),
        assert,
        filter,
        ("--extract", output.extract),
    ])?;
    at_most_one(&[many, chat, show, search, ("--models", args.model.models)])?;
    at_most_one(&[undo, reset, compact, show, many, chat])?;
    at_most_one(&[search, assert])?;
    at_most_one(&[search, no_stdin, many, chat])?;
    at_most_one(&[dry_run, compact, chat])?;
    at_most_one(&[show, ("a prompt", !args.prompt.is_empty())])?;
    at_most_one(&[compact, ("a prompt", !args.prompt.is_empty())])?;
    needs(("-S FILE", memory.session.is_some()), &[show, undo, reset, compact])?;
    needs(("--cache DIR", limits.cache.is_some()), &[("--offline", limits.offline)])?;

    if let Some(path) = input.system.as_ref().filter(|text| text.ends_with(".jsonl")) {
        fail!(BadArguments, "-s sets the system prompt; for a session, write -S {path}");
    }
    for (name, text) in [
        ("--assert", &output.assert),
        ("--filter", &records.filter),
        ("--verify", &args.tools.verify),
    ] {
        if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            fail!(BadArguments, "{name} is empty, so it would check nothing");
        }
    }
    Ok(())
}

/// Whether the options make sense only if a request follows.
pub fn asks(args: &Args) -> bool {
    let has_input = !args.prompt.is_empty() || !args.input.file.is_empty() || args.input.search;
    has_input || checks(args).iter().any(|(_, is_given)| *is_given)
}

fn checks(Args { output, tools, .. }: &Args) -> [Given; 4] {
    [
        ("--assert", output.assert.is_some()),
        ("--schema", output.schema.is_some()),
        ("--extract", output.extract),
        ("--verify", tools.verify.is_some()),
    ]
}

fn at_most_one(options: &[Given]) -> Result<()> {
    let mut given = options.iter().filter(|(_, is_given)| *is_given);
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, _))) => {
            fail!(BadArguments, "{first} cannot be used with {second}")
        }
        _ => Ok(()),
    }
}

fn needs((needed, is_there): Given, dependents: &[Given]) -> Result<()> {
    match dependents.iter().find(|(_, is_given)| *is_given && !is_there) {
        Some((dependent, _)) => fail!(BadArguments, "{dependent} needs {needed}"),
        None => Ok(()),
    }
}
