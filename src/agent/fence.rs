//! The fenced code blocks of a reply.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

pub struct Fenced<'a> {
    pub code: String,
    /// The block with its fences.
    pub source: &'a str,
}

impl<'a> Fenced<'a> {
    pub fn all_in(markdown: &'a str) -> Vec<Self> {
        let (mut blocks, mut open) = (Vec::new(), None);
        for (event, span) in Parser::new(markdown).into_offset_iter() {
            match (event, &mut open) {
                (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _) => {
                    open = Some(Self { code: String::new(), source: &markdown[span] });
                }
                (Event::Text(text), Some(block)) => block.code.push_str(&text),
                (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
                _ => {}
            }
        }
        blocks
    }

    /// False if it was never closed, or was closed by a fence meant for a block inside it.
    pub fn is_whole(&self) -> bool {
        let own = self.source.lines().next().and_then(fence).unwrap_or_default();
        let like_own = |line: &&str| fence(line).is_some_and(|other| other.starts_with(own));
        self.source.lines().filter(like_own).count() % 2 == 0
    }
}

fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '\t', '>']);
    Some(&line[..line.len() - line.trim_start_matches(['`', '~']).len()])
        .filter(|run| run.len() >= 3)
}
