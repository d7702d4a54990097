//! Markdown for a terminal, styled as it streams.
//!
//! Text is shown a few words at a time, as soon as no emphasis or code span in it is still open.
//! Only the stars of an emphasis are hidden, so that what is copied off the screen is the answer.

use std::ops::Range;

use anstyle::{AnsiColor, Reset, Style};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// A marker that is still open after this much text was a plain `*` or backtick.
const MAX_HELD_BYTES: usize = 300;
const CODE: Style = AnsiColor::Cyan.on_default();
const BULLET: Style = AnsiColor::Blue.on_default();
/// Put before the later parts of a line, so that a `-` or `#` there starts no block.
const MID_LINE: &str = "x ";

#[derive(Default)]
pub struct Markdown {
    held: String,
    /// The style of the line in progress; `None` at the start of a line.
    line: Option<Style>,
    is_in_list: bool,
    is_indented_code: bool,
    /// The backticks or tildes that opened the code block in progress.
    fence: Option<String>,
}

impl Markdown {
    /// Takes sanitised text, and returns what can be shown by now.
    pub fn push(&mut self, text: &str) -> String {
        let mut shown = String::new();
        for piece in text.split_inclusive('\n') {
            self.held += piece.trim_end_matches('\n');
            if piece.ends_with('\n') {
                shown += &self.end_line();
                shown.push('\n');
            }
        }
        shown
    }

    /// As much of the unfinished line as later text cannot change.
    pub fn settled(&mut self) -> String {
        let is_overdue = self.held.len() > MAX_HELD_BYTES;
        let last_break = self.held.char_indices().rfind(|&(_, c)| c == ' ' || is_ideographic(c));
        let end = if is_overdue {
            self.held.len()
        } else {
            last_break.map_or(0, |(at, c)| at + c.len_utf8())
        };
        let words = &self.held[..end];
        let may_be_fence = self.line.is_none() && words.trim_start().starts_with(['`', '~']);
        let has_begun = self.line.is_some() || words.contains(char::is_alphabetic);
        if !is_overdue
            && (may_be_fence || !has_begun || (self.fence.is_none() && has_open_marker(words)))
        {
            return String::new();
        }
        let words: String = self.held.drain(..end).collect();
        self.render(&words)
    }

    pub fn end_line(&mut self) -> String {
        let rest = std::mem::take(&mut self.held);
        let shown = match self.line.is_none() && self.toggles_fence(rest.trim()) {
            true => format!("{}{rest}{Reset}", Style::new().dimmed()),
            false => self.render(&rest),
        };
        self.line = None;
        shown
    }

    fn toggles_fence(&mut self, line: &str) -> bool {
        let Some(mark) = line.chars().next().filter(|mark| "`~".contains(*mark)) else {
            return false;
        };
        let (run, after) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        match &self.fence {
            Some(opening) if run.starts_with(opening) && after.is_empty() => self.fence = None,
            None if run.len() >= 3 && !after.contains('`') => self.fence = Some(run.into()),
            _ => return false,
        }
        true
    }

    fn render(&mut self, text: &str) -> String {
        let is_mid_line = self.line.is_some();
        let base = self.line.get_or_insert_default();
        if text.is_empty() {
            return String::new();
        } else if self.fence.is_some() {
            return format!("{CODE}{text}{Reset}");
        }
        let (indent, words) = text.split_at(text.len() - text.trim_start().len());
        if !is_mid_line && !words.is_empty() {
            let marker = words.split(' ').next().unwrap_or_default();
            let is_item = matches!(marker, "-" | "*" | "+")
                || marker.trim_end_matches(['.', ')']).parse::<u16>().is_ok();
            let is_deep = indent.len() >= 4 || indent.contains('\t');
            self.is_in_list =
                if indent.is_empty() { is_item } else { self.is_in_list || (is_item && !is_deep) };
            self.is_indented_code = is_deep && !(self.is_in_list && is_item);
        }
        if self.is_indented_code {
            return text.into();
        }
        let lead = if is_mid_line { MID_LINE } else { "" };
        let source = format!("{lead}{words}");
        let (mut shown, mut copied) = (format!("{indent}{base}"), lead.len());
        for (range, replacement) in restyle(&source, base) {
            shown.extend([source.get(copied..range.start).unwrap_or_default(), &replacement]);
            copied = range.end.max(copied);
        }
        format!("{shown}{}{base:#}", &source[copied..])
    }
}

/// What to put in place of each marker of one line, in order. A heading changes `base`.
fn restyle(source: &str, base: &mut Style) -> Vec<(Range<usize>, String)> {
    let (mut edits, mut styles) = (Vec::new(), Vec::new());
    for (event, span @ Range { start, end }) in Parser::new(source).into_offset_iter() {
        let current = styles.last().copied().unwrap_or(*base);
        match event {
            Event::Start(Tag::Heading { .. }) => {
                *base = base.bold().underline();
                edits.push((start..start, base.to_string()));
            }
            Event::Start(Tag::Item) => {
                let marker = source[start..].split(' ').next().unwrap_or_default();
                edits.push((start..start + marker.len(), format!("{BULLET}{marker}{Reset}")));
            }
            Event::Start(tag @ (Tag::Strong | Tag::Emphasis)) if is_prose(source, span.clone()) => {
                let (width, style) =
                    if tag == Tag::Strong { (2, current.bold()) } else { (1, current.italic()) };
                styles.push(style);
                edits.push((start..start + width, style.to_string()));
            }
            Event::End(tag @ (TagEnd::Strong | TagEnd::Emphasis))
                if is_prose(source, span.clone()) =>
            {
                styles.pop();
                let width = if tag == TagEnd::Strong { 2 } else { 1 };
                edits.push((end - width..end, format!("{Reset}{}", styles.last().unwrap_or(base))));
            }
            Event::Code(_) => {
                edits.push((start..end, format!("{CODE}{}{Reset}{current}", &source[start..end])))
            }
            _ => {}
        }
    }
    edits
}

/// Whether stars set off words. In `2*3*4` or `rm *.o *.a`, hiding them would change the answer.
fn is_prose(source: &str, span: Range<usize>) -> bool {
    let (before, after) =
        (source[..span.start].trim_end_matches('*'), source[span.end..].trim_start_matches('*'));
    let inner = source[span.clone()].trim_matches('*');
    let is_gap = |c: char, marks: &str| c.is_whitespace() || is_ideographic(c) || marks.contains(c);
    let is_quoted = |text: &str| {
        text.trim_start_matches(['"', '“', '[', '(', '$'])
            .starts_with(|c: char| c.is_alphanumeric() || c == '`')
    };
    source[span].starts_with('*')
        && is_quoted(inner)
        && !inner.ends_with(['/', '_', '-'])
        && before.chars().next_back().is_none_or(|c| is_gap(c, "([|\"“—"))
        && after.chars().next().is_none_or(|c| is_gap(c, ")]|\"”—.,:;!?"))
}

/// Chinese and Japanese have no spaces between words.
fn is_ideographic(c: char) -> bool {
    c >= '\u{3000}'
}

fn has_open_marker(words: &str) -> bool {
    let source = format!("{MID_LINE}{words}");
    Parser::new(&source).into_offset_iter().any(|(event, range)| {
        let opens = |(at, mark): (usize, &str)| {
            mark == "`" || !source[range.start + at + 1..].starts_with(' ')
        };
        matches!(event, Event::Text(_))
            && source[range.clone()].match_indices(['`', '*']).any(opens)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is shown of text that arrives a character at a time, with `<` for a style and `>` for a reset.
    fn shown(text: &str) -> String {
        let mut markdown = Markdown::default();
        let mut shown: String =
            text.chars().map(|c| markdown.push(&c.to_string()) + &markdown.settled()).collect();
        shown += &markdown.end_line();
        let mut parts = shown.split('\x1b');
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |all, part| {
            all + if part.starts_with("[0m") { ">" } else { "<" } + part.split_once('m').unwrap().1
        })
    }

    #[test]
    fn markers_become_styles_however_the_text_is_split() {
        assert_eq!(shown("- a **b c** and `d e` - f"), "<-> a <b c> and <`d e`> - f");
        assert_eq!(shown("## Title"), "<<## Title>");
    }

    #[test]
    fn code_and_arithmetic_keep_their_stars() {
        assert_eq!(shown("```c\n*p*q;\n```\n*a*"), "<```c>\n<*p*q;>\n<```>\n<a>");
        for plain in ["2*3*4 in __init__", "rm *.o *.a; ls foo* bar*", "(*) or (*)", "    *p* = 1"]
        {
            assert_eq!(shown(plain), plain);
        }
    }
}
