use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{CallContext, Effect, Reply, Tool, Workspace, arguments, spec};
use crate::message::ToolSpec;

pub struct WriteFile(pub Arc<Workspace>);

#[derive(Deserialize)]
struct Arguments<'a> {
    path: &'a str,
    content: &'a str,
}

impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        let description = "Create a file, with its directories, or replace all of one.";
        spec("write_file", description, &[("path", "string"), ("content", "string")])
    }

    fn effect(&self) -> Effect {
        Effect::Ordered
    }

    fn run(&self, input: &Value, _: &CallContext<'_>) -> Result<Reply> {
        let Arguments { path, content } = arguments(input)?;
        self.0.change(path, |_| Ok(content.into()))?;
        Ok(format!("wrote {} bytes to {path}", content.len()).into())
    }
}
