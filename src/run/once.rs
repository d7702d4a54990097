//! One prompt, one answer.

use anyhow::Result;

use super::Run;
use crate::agent::Report;
use crate::input::{Stdin, spool};
use crate::message::Block;
use crate::outcome::{Failure, fail};

impl Run<'_> {
    pub fn once(&self) -> Result<Report> {
        let (settings, options) = (self.settings, &self.settings.args.input);
        let (mut prompt, mut reader) = self.prompt()?;
        let is_piped = !options.no_stdin && !self.output.terminals.stdin;
        let stdin = Stdin::new(self.cancel, Some(self.output));
        let (mut piped, mut spooled) = (None, None);
        if options.search {
            if !is_piped || prompt.words.trim().is_empty() {
                fail!(NoPrompt, "--search needs a question in the arguments, and input on stdin");
            }
            let (file, description) =
                spool(settings.decoding().of(stdin, "stdin", self.output), settings.max_input())?;
            prompt.files.push(Block::text(description));
            spooled = Some(file);
        } else if is_piped {
            piped = Some(reader.read(stdin, "stdin")?);
        }
        let message = prompt.with_stdin(piped).ok_or_else(Failure::no_prompt)?;

        // Only now, so that an earlier run in the same pipeline can finish first.
        let mut session = self.load_session(settings.reach())?;
        let remembers = !session.history.messages.is_empty() || session.history.summary.is_some();
        if settings.expect.is_verdict()
            && !(reader.has_content || remembers || self.asks_for_tools())
        {
            fail!(
                NoPrompt,
                "--assert has nothing to judge: stdin is empty, and there is no file, session or tool"
            );
        }
        let parts = self.parts(&mut session, spooled)?;
        let report = parts.ask(&parts.agent(self), &mut session, message, self.output);
        session.release();
        // The process is about to end, which frees a long history faster than dropping it would.
        std::mem::forget(session);
        Ok(report)
    }
}
