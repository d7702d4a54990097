//! Writes the text of a conversation into JSON several times faster than serde_json does.
//!
//! serde_json escapes a byte at a time and lets no formatter take that over. It does hand byte
//! arrays to the formatter, so a field marked with [`via_escaper`] passes through as one.

use std::io;

use serde::Serializer;
use serde_json::ser::Formatter;

/// The escaper reserves six times what it is given.
const PIECE_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Escaper {
    escaped: Vec<u8>,
}

/// For `#[serde(serialize_with)]` on text that only an [`Escaper`] will write.
pub fn via_escaper<S: Serializer>(
    text: &impl AsRef<str>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(text.as_ref().as_bytes())
}

impl Formatter for Escaper {
    fn write_byte_array<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        bytes: &[u8],
    ) -> io::Result<()> {
        let mut rest = simdutf8::basic::from_utf8(bytes).map_err(io::Error::other)?;
        out.write_all(b"\"")?;
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            self.escaped.clear();
            json_escape_simd::escape_into(piece, &mut self.escaped);
            out.write_all(&self.escaped[1..self.escaped.len() - 1])?;
            rest = after;
        }
        out.write_all(b"\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_serde_jsons_own() {
        let every_kind: String = ('\0'..='\u{ff}').chain(['語', '🙂', '\u{2028}']).collect();
        for text in [String::new(), "\"".into(), every_kind.repeat(100)] {
            let mut written = Vec::new();
            let mut serializer =
                serde_json::Serializer::with_formatter(&mut written, Escaper::default());
            via_escaper(&text, &mut serializer).unwrap();
            assert!(written == serde_json::to_vec(&text).unwrap());
        }
    }
}
