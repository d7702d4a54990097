//! `--chat`: the same agent and session, in a loop.

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, DefaultEditor};
use signal_hook::consts::SIGINT;

use super::outfit::Outfit;
use super::{Ending, Run};
use crate::agent::{Agent, Report};
use crate::input::{Prompt, Records, Stdin};
use crate::outcome::{Failure, Status};
use crate::session::{Access, Reach, Session};

const COMMANDS: &str =
    "/q quits, /undo forgets the last turn, /reset all turns, /compact summarises them";

enum Lines<'a> {
    Typed(Box<DefaultEditor>),
    Piped(Box<Records<'a, Stdin<'a>>>),
}

struct Chat<'a> {
    run: &'a Run<'a>,
    outfit: &'a Outfit,
    agent: Agent<'a>,
    session: Session,
    /// Holds the attachments until a turn has taken them.
    prompt: Prompt,
}

impl Run<'_> {
    pub fn chat(&self) -> Result<Ending> {
        let (mut prompt, _) = self.prompt()?;
        let mut session = self.load_session(Reach::Last(0))?;
        session.release();
        let outfit = self.outfit(&mut session, None)?;
        let mut opening = Some(std::mem::take(&mut prompt.words));
        let mut chat =
            Chat { run: self, outfit: &outfit, agent: outfit.agent(self), session, prompt };
        let mut lines = Lines::open(self)?;
        // As in a shell script, the last turn decides how a piped chat ends.
        let mut status = Status::Ok;
        loop {
            let line = match opening.take().map_or_else(|| lines.next(), |words| Ok(Some(words))) {
                Ok(line) => line,
                Err(error) => return Err(self.cancel.check().err().map_or(error, Into::into)),
            };
            match line.as_deref().map(str::trim) {
                None | Some("/q" | "/quit" | "/exit" | "exit" | "quit") => {
                    return Ok(Ending::Status(status));
                }
                Some("") => continue,
                Some(word) if is_unknown_command(word) => self.output.say(COMMANDS),
                Some(line) => {
                    self.output.begin_turn();
                    let report = chat.turn(line).unwrap_or_else(Report::failed);
                    chat.session.release();
                    if self
                        .cancel
                        .check()
                        .is_err_and(|reason| reason.status() == Status::Interrupted(SIGINT))
                    {
                        self.cancel.resume();
                    }
                    self.cancel.check()?;
                    self.output.end_turn(&report);
                    if !self.output.terminals.stdin {
                        status = report.status();
                    }
                }
            }
        }
    }
}

/// `/etc/hosts?` is a question.
fn is_unknown_command(line: &str) -> bool {
    let is_command =
        line.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic));
    is_command && !["/undo", "/reset", "/compact"].contains(&line)
}

impl Chat<'_> {
    /// Holds the lock for this turn alone, and so sees what other runs have added.
    fn turn(&mut self, line: &str) -> Result<Report> {
        let (run, session) = (self.run, &mut self.session);
        if run.settings.args.memory.session.is_some() {
            *session = run.open_session(Access::Append)?;
        }
        let (reach, forgotten) = match line {
            "/undo" => (Reach::Last(0), Some((Session::undo as fn(&mut Session), "the last turn"))),
            "/reset" => (Reach::Last(0), Some((Session::reset as fn(&mut Session), "all turns"))),
            "/compact" => (Reach::Summary, None),
            _ => (run.settings.reach(), None),
        };
        run.reload(session, reach)?;
        self.outfit.sign(&mut session.setup);
        if let Some((forget, what)) = forgotten {
            forget(session);
            session.save()?;
            session.sync()?;
            run.output.note(&format!("forgot {what}"));
            return Ok(Report::default());
        } else if line == "/compact" {
            return Ok(self.agent.compact(session, run.output));
        }
        let message = Prompt { words: line.into(), ..self.prompt.clone() }.with_stdin(None);
        let report = self.agent.run(session, message.ok_or_else(Failure::no_prompt)?, run.output);
        if report.answer.is_some() || !report.tool_calls.is_empty() {
            self.prompt.files.clear();
        }
        Ok(report)
    }
}

impl<'a> Lines<'a> {
    fn open(run: &'a Run<'a>) -> Result<Self> {
        if !run.output.terminals.stdin {
            let decoder =
                run.settings.decoding().of(Stdin::new(run.cancel, None), "stdin", run.output);
            return Ok(Self::Piped(Records::new(decoder, run.settings.framing()).into()));
        }
        run.output.note(COMMANDS);
        // The terminal itself, so that a redirected stdout gets only the answers.
        let config =
            rustyline::Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm);
        Ok(Self::Typed(DefaultEditor::with_config(config.build())?.into()))
    }

    fn next(&mut self) -> Result<Option<String>> {
        match self {
            Self::Piped(records) => records.next_record(),
            Self::Typed(editor) => match editor.readline("> ") {
                Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
                Err(ReadlineError::Eof) => Ok(None),
                line => Ok(Some(line?)),
            },
        }
    }
}
