//! A document as TOML again, with its comments if they are wanted.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
};

use epigrid_core::{Value, names};
use toml_writer::ToTomlKey;

use crate::{
    Input,
    document::{Item, Node, Table, value_to_toml},
    error::{Identity, Origin},
};

pub(crate) struct Writer<'a> {
    /// The names of the inputs, by where their paths were written. They take the place of those.
    names: HashMap<Identity, &'a str>,
    with_comments: bool,
    /// Where the comments stood that have been written, since keys that share a line share its comments.
    taken: HashSet<usize>,
    text: String,
}

impl<'a> Writer<'a> {
    pub fn write(root: &Table, inputs: &'a [Input], with_comments: bool) -> String {
        let names =
            inputs.iter().flat_map(|input| input.origins.iter().map(|origin| (origin.identity(), &*input.name)));
        let mut writer = Self { names: names.collect(), with_comments, taken: HashSet::new(), text: String::new() };
        // The comments at either end are about the whole file, and stay even if the key beside them was overridden.
        let file = root.0.iter().map(|entry| &entry.key_origin.source).find(|source| !source.is_flag());
        if let Some(file) = file {
            let start = file.text.split_inclusive('\n').take_while(|line| says_nothing(line)).map(str::len).sum();
            writer.comments_above(&file.at(start..start));
        }
        writer.table("", root);
        file.into_iter().for_each(|file| writer.comments_above(&file.at(file.text.len()..file.text.len())));
        writer.text
    }

    /// Writes the plain keys of a table, and then those that get a heading.
    fn table(&mut self, path: &str, table: &Table) {
        let (headed, plain): (Vec<_>, Vec<_>) = table.0.iter().partition(|entry| match &entry.node.item {
            Item::Table(_) if path.is_empty() => !names::same(&entry.key, "replicas"),
            Item::Table(_) => {
                names::same(path, "interventions.") || names::same(&format!("{path}{}", entry.key), "calibrate.priors")
            }
            Item::List(items) => path.is_empty() && !items.is_empty() && items.iter().all(is_table),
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
        if rest.starts_with('#') && self.take(end, end.source.text.len() - rest.len()) {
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
        if self.take(origin, above.len()) {
            let lines: Vec<_> = above.lines().rev().take_while(|line| says_nothing(line)).map(str::trim).collect();
            let lines = lines.into_iter().rev().skip_while(|line| line.is_empty());
            lines.for_each(|line| _ = writeln!(self.text, "{line}"));
        }
    }

    fn take(&mut self, origin: &Origin, place: usize) -> bool {
        self.with_comments && !origin.source.is_flag() && self.taken.insert(place)
    }

    fn inline(&self, node: &Node) -> String {
        match &node.item {
            Item::Scalar(value) => match self.names.get(&node.origin.identity()) {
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

fn is_table(node: &Node) -> bool {
    matches!(node.item, Item::Table(_))
}

/// Whether a line is empty or a comment.
fn says_nothing(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}
