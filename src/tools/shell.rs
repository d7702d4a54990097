use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{CallContext, Effect, Reply, Tool, arguments, spec};
use crate::message::ToolSpec;
use crate::process::{Grants, Level, Sandbox};

pub struct Shell {
    sandbox: Arc<Sandbox>,
    description: String,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    command: &'a str,
}

impl Shell {
    pub fn new(sandbox: Arc<Sandbox>, level: Level, grants: &Grants) -> Self {
        let mut description = "Run a bash command in the working directory, with no stdin. \
            Long output loses its middle: filter it with grep, head or tail."
            .to_owned();
        if level != Level::Off {
            description += if grants.write {
                " It can write only there and in $TMPDIR."
            } else {
                " It can write only in $TMPDIR."
            };
            description += if grants.net { "" } else { " It has no network." };
        }
        Self { sandbox, description }
    }
}

impl Tool for Shell {
    fn spec(&self) -> ToolSpec {
        spec("shell", &self.description, &[("command", "string")])
    }

    fn effect(&self) -> Effect {
        Effect::Ordered
    }

    fn run(&self, input: &Value, context: &CallContext<'_>) -> Result<Reply> {
        let Arguments { command } = arguments(input)?;
        let finished = self.sandbox.run(command, context.bounds())?;
        Ok(finished.into_stdout()?.into())
    }
}
