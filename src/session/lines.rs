//! The lines of a file, last first, in memory that does not grow with the file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::record::BYTE_ORDER_MARK;

const BLOCK_BYTES: u64 = 64 << 10;
pub const MAX_LINE_BYTES: u64 = 512 << 20;

pub struct LinesBackward<'a> {
    file: &'a File,
    /// The bytes of the file from `start` on.
    buffer: Vec<u8>,
    start: u64,
    /// Where the next line ends; `None` after the first line of the file.
    end: Option<u64>,
}

impl<'a> LinesBackward<'a> {
    pub fn new(file: &'a File, length: u64) -> Self {
        Self { file, buffer: Vec::new(), start: length, end: Some(length) }
    }

    /// Where a line starts, and its bytes. The first is what follows the last newline.
    pub fn next(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        let Some(end) = self.end else { return Ok(None) };
        let mut searched = end;
        let start = loop {
            let unsearched = &self.buffer[..(searched - self.start) as usize];
            match memchr::memrchr(b'\n', unsearched) {
                Some(at) => break self.start + at as u64 + 1,
                None if self.start == 0 => break 0,
                None if end - self.start > MAX_LINE_BYTES => {
                    let limit = MAX_LINE_BYTES >> 20;
                    return Err(io::Error::other(format!("a line is longer than {limit} MiB")));
                }
                None => {
                    searched = self.start;
                    // Reading on to the end of a short line saves reading it again below.
                    let to = if end - searched < BLOCK_BYTES { end } else { searched };
                    self.load(searched.saturating_sub(BLOCK_BYTES), to)?;
                }
            }
        };
        if self.start + (self.buffer.len() as u64) < end {
            self.load(self.start, end)?;
        }
        self.end = start.checked_sub(1);
        let line = &self.buffer[(start - self.start) as usize..(end - self.start) as usize];
        // Not on the first line alone: `cat` joins files that each have one.
        Ok(Some((start, line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line))))
    }

    fn load(&mut self, from: u64, to: u64) -> io::Result<()> {
        self.buffer.resize((to - from) as usize, 0);
        self.start = from;
        self.file.read_exact_at(&mut self.buffer, from)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn lines_of_any_length_come_back_in_reverse() {
        let block = BLOCK_BYTES as usize;
        let lengths = [0, 1, block - 1, block, 0, block + 1, 5, 3 * block, 2 * block - 1, 7];
        for count in 1..=lengths.len() {
            let lines: Vec<_> = (b'a'..).zip(&lengths[..count]).map(|(b, &n)| vec![b; n]).collect();
            let contents = lines.join(&b'\n');
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&contents).unwrap();
            let mut backward = LinesBackward::new(&file, contents.len() as u64);
            for expected in lines.iter().rev() {
                let (start, line) = backward.next().unwrap().unwrap();
                assert!(line == expected && contents[start as usize..].starts_with(line));
            }
            assert!(backward.next().unwrap().is_none());
        }
    }
}
