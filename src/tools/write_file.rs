use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Effect, Reply, Scene, Tool, Workspace, arguments, spec};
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

    fn run(&self, input: &Value, _: &Scene<'_>) -> Result<Reply> {
        let Arguments { path, content } = arguments(input)?;
        self.0
            .write(&self.0.for_writing(path)?, content.as_bytes())
            .with_context(|| path.to_owned())?;
        Ok(format!("wrote {} bytes to {path}", content.len()).into())
    }
}
