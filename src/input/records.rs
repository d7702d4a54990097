//! Splits a stream into the records of `--each`.

use std::io::Read;

use anyhow::Result;

use super::USUAL_MAX_TEXT_BYTES;
use super::decode::Decoder;
use crate::outcome::fail;

#[derive(Clone, Copy)]
pub struct Framing {
    pub separator: char,
    /// How many separated pieces make a record.
    pub lines: usize,
}

pub struct Records<'a, R> {
    decoder: Decoder<'a, R>,
    framing: Framing,
    buffer: String,
    /// How much of the buffer has been handed out.
    taken: usize,
    is_at_start: bool,
}

impl<'a, R: Read> Records<'a, R> {
    pub fn new(mut decoder: Decoder<'a, R>, framing: Framing) -> Self {
        if framing.separator == '\0' {
            decoder.nul_free_bytes = 0;
        }
        Self { decoder, framing, buffer: String::new(), taken: 0, is_at_start: true }
    }

    /// Returns as soon as a record is whole, without reading ahead.
    pub fn next_record(&mut self) -> Result<Option<String>> {
        let (mut record, mut lines) = (String::new(), 0);
        while lines < self.framing.lines {
            let unread = &self.buffer[self.taken..];
            let end = unread.find(self.framing.separator);
            record.push_str(&unread[..end.unwrap_or(unread.len())]);
            if record.len() as u64 > USUAL_MAX_TEXT_BYTES {
                fail!(
                    InputTooLarge,
                    "a record is longer than {} MiB; lower --chunk, or use --search",
                    USUAL_MAX_TEXT_BYTES >> 20
                );
            }
            if let Some(end) = end {
                if self.framing.separator == '\n' && record.ends_with('\r') {
                    record.pop();
                }
                record.push(self.framing.separator);
                (self.taken, lines) = (self.taken + end + 1, lines + 1);
                continue;
            }
            self.buffer.clear();
            self.taken = 0;
            if !self.decoder.read_into(&mut self.buffer)? {
                break;
            }
        }
        // Else a whole file with those line ends would pass for one line.
        let is_all_input = std::mem::replace(&mut self.is_at_start, false) && lines == 0;
        if is_all_input && self.framing.separator == '\n' && record.trim_end().contains('\r') {
            fail!(BadInput, "the lines of stdin end in CR alone; pipe it through tr '\\r' '\\n'");
        }
        let ends_with_separator = record.ends_with(self.framing.separator);
        let is_record = !record.is_empty();
        record.truncate(record.len() - usize::from(ends_with_separator));
        Ok(is_record.then_some(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Event;
    use crate::input::Decoding;

    fn records(input: &str, separator: char, lines: usize) -> Vec<String> {
        let unobserved = |_: Event<'_>| {};
        let decoder = Decoding(encoding_rs::UTF_8).of(input.as_bytes(), "input", &unobserved);
        let mut records = Records::new(decoder, Framing { separator, lines });
        std::iter::from_fn(|| records.next_record().unwrap()).collect()
    }

    #[test]
    fn records_are_the_same_however_the_file_was_saved() {
        assert_eq!(records("\u{feff}a\r\n\r\nb", '\n', 1), ["a", "", "b"]);
        assert_eq!(records("a\nb\nc\n", '\n', 2), ["a\nb", "c"]);
        assert_eq!(records("a\r\n\0b\n", '\0', 1), ["a\r\n", "b\n"]);
    }
}
