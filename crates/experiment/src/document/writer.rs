//! Writes a document back out as TOML, optionally with the comments of the original file.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
};

use epigrid_core::{Value, names};
use toml_writer::ToTomlKey;

use super::{Item, Node, Table, value_to_toml};
use crate::error::{Origin, OriginId};

#[derive(Default)]
pub(crate) struct Writer<'a> {
    /// Strings to write instead of the values at these places. Paths are replaced by the names of the files' copies.
    replacements: HashMap<OriginId, &'a str>,
    with_comments: bool,
    /// The offsets of the comments written so far. Keys that share a line would otherwise repeat its comments.
    written_comments: HashSet<usize>,
    text: String,
}

impl<'a> Writer<'a> {
    pub fn write(root: &Table, replacements: HashMap<OriginId, &'a str>, with_comments: bool) -> String {
        let mut writer = Self { replacements, with_comments, ..Self::default() };
        // Comments at the top and bottom describe the whole file, so keep them even if the nearest key was overridden.
        let file = root.0.iter().map(|entry| &entry.key_origin.source).find(|source| !source.is_flag());
        if let Some(file) = file {
            let start =
                file.text.split_inclusive('\n').take_while(|line| is_blank_or_comment(line)).map(str::len).sum();
            writer.comments_above(&file.at(start..start));
        }
        writer.table("", root);
        file.into_iter().for_each(|file| writer.comments_above(&file.at(file.text.len()..file.text.len())));
        writer.text
    }

    /// Writes the `key = value` lines of a table, and then the subtables that get a `[heading]`.
    fn table(&mut self, path: &str, table: &Table) {
        let (headed, plain): (Vec<_>, Vec<_>) = table.0.iter().partition(|entry| match &entry.node.item {
            Item::Table(_) if path.is_empty() => !names::same(&entry.key, "replicas"),
            Item::Table(_) => {
                names::same(path, "interventions.") || names::same(&format!("{path}{}", entry.key), "calibrate.priors")
            }
            Item::List(items) => {
                (path.is_empty() || names::same(path, "calibrate."))
                    && !items.is_empty()
                    && items.iter().all(Node::is_table)
            }
            Item::Scalar(_) => false,
        });
        for entry in plain {
            let line = format!("{} = {}", entry.key.to_toml_key(), self.inline(&entry.node));
            self.line(&line, &entry.key_origin, &entry.node.origin);
        }
        for entry in headed {
            let name = format!("{path}{}", entry.key.to_toml_key());
            match &entry.node.item {
                Item::List(items) => items
                    .iter()
                    .for_each(|item| self.section(Some((&format!("[[{name}]]"), &item.origin)), &name, item)),
                _ if names::same(&name, "interventions") => self.section(None, &name, &entry.node),
                _ => self.section(Some((&format!("[{name}]"), &entry.key_origin)), &name, &entry.node),
            }
        }
    }

    fn section(&mut self, heading: Option<(&str, &Origin)>, name: &str, node: &Node) {
        if let Some((heading, origin)) = heading {
            self.text.push('\n');
            self.line(heading, origin, origin);
        }
        if let Item::Table(table) = &node.item {
            self.table(&format!("{name}."), table);
        }
    }

    /// Writes a line, with the comments that stood above `start` and beside `end`.
    fn line(&mut self, line: &str, start: &Origin, end: &Origin) {
        self.comments_above(start);
        self.text += line;
        let rest = end.source.text.get(end.span.end..).unwrap_or_default().trim_start_matches([' ', '\t', ']', '}']);
        if rest.starts_with('#') && self.claim_comment(end, end.source.text.len() - rest.len()) {
            _ = write!(self.text, "  {}", rest.lines().next().unwrap_or_default().trim_end());
        }
        self.text.push('\n');
    }

    fn comments_above(&mut self, origin: &Origin) {
        let before = origin.source.text.get(..origin.span.start).unwrap_or_default();
        // The last line of a file need not end in a line break.
        let above = if before.len() == origin.source.text.len() {
            before
        } else {
            &before[..before.rfind('\n').map_or(0, |end| end + 1)]
        };
        if self.claim_comment(origin, above.len()) {
            let lines: Vec<_> =
                above.lines().rev().take_while(|line| is_blank_or_comment(line)).map(str::trim).collect();
            let lines = lines.into_iter().rev().skip_while(|line| line.is_empty());
            lines.for_each(|line| _ = writeln!(self.text, "{line}"));
        }
    }

    /// Whether the comment at `offset` should be written. True at most once for each comment.
    fn claim_comment(&mut self, origin: &Origin, offset: usize) -> bool {
        self.with_comments && !origin.source.is_flag() && self.written_comments.insert(offset)
    }

    fn inline(&self, node: &Node) -> String {
        match &node.item {
            Item::Scalar(value) => match self.replacements.get(&node.origin.id()) {
                Some(&name) => value_to_toml(&Value::from(name)),
                None => value_to_toml(value),
            },
            Item::List(items) => {
                format!("[{}]", items.iter().map(|item| self.inline(item)).collect::<Vec<_>>().join(", "))
            }
            Item::Table(table) => {
                let entries =
                    table.0.iter().map(|entry| format!("{} = {}", entry.key.to_toml_key(), self.inline(&entry.node)));
                format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}
