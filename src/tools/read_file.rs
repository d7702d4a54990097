use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::Value;

use super::{Reply, Scene, Tool, Watched, Workspace, arguments, spec};
use crate::message::ToolSpec;

const BUFFER_BYTES: usize = 64 << 10;

pub struct ReadFile(pub Arc<Workspace>);

#[derive(Deserialize)]
struct Arguments<'a> {
    path: &'a str,
    offset: Option<u64>,
    limit: Option<u64>,
    column: Option<u64>,
}

impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        let description = "Read a text file, or `limit` lines from line `offset` (from 1), less its first `column` bytes.";
        let parameters = [
            ("path", "string"),
            ("offset?", "integer"),
            ("limit?", "integer"),
            ("column?", "integer"),
        ];
        spec("read_file", description, &parameters)
    }

    fn run(&self, input: &Value, scene: &Scene<'_>) -> Result<Reply> {
        let Arguments { path, offset, limit, column } = arguments(input)?;
        let (first, column, watch) =
            (offset.unwrap_or(1).max(1), column.unwrap_or(0), scene.watch());
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Watched(self.0.open(path)?, &watch));
        let mut file = BufReader::with_capacity(BUFFER_BYTES, decoded);
        for line in 1..first {
            if file.skip_until(b'\n')? == 0 || file.fill_buf()?.is_empty() {
                bail!("{path} ends at line {line}");
            }
        }
        (&mut file).take(column).skip_until(b'\n')?;
        let mut bytes = Vec::new();
        file.take(scene.max_bytes as u64 + 1).read_to_end(&mut bytes)?;
        // Further in, NUL bytes are what a crash leaves in a log.
        ensure!(first > 1 || !bytes.contains(&0), "{path} is not a text file");

        let limit = limit.filter(|&limit| limit > 0).unwrap_or(u64::MAX);
        let line_ends = (1..=limit).zip(memchr::memchr_iter(b'\n', &bytes));
        let is_all = bytes.len() <= scene.max_bytes;
        let (length, rest) = match line_ends.last() {
            Some((lines, end)) if lines == limit && is_all && end + 1 == bytes.len() => {
                (bytes.len(), None)
            }
            Some((lines, end)) if lines == limit || !is_all => {
                (end + 1, Some(format!("offset={}", first + lines)))
            }
            _ if is_all => (bytes.len(), None),
            _ => {
                let is_inside_character = |at: &usize| bytes[*at] & 0xC0 == 0x80;
                let length =
                    (1..bytes.len()).rfind(|at| !is_inside_character(at)).unwrap_or(bytes.len());
                (length, Some(format!("offset={first} column={}", column + length as u64)))
            }
        };
        let text = String::from_utf8_lossy(&bytes[..length]);
        Ok(match rest {
            Some(rest) => format!("{text}\n[Cut here; read on with {rest}.]"),
            None => text.into(),
        }
        .into())
    }
}
