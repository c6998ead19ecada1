//! The error for bad input, with the place in a file or on the command line that it came from.

use std::{fmt, ops::Range, sync::Arc};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use epigrid_core::{internal::ExpressionError, names};

/// The text that errors point into: a file's contents, or a flag's value.
#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    pub kind: SourceKind,
    /// Whether the encoding is a guess, so that non-ASCII letters may have been misread.
    pub encoding_is_guessed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SourceKind {
    File,
    Flag,
    /// A table of typed columns, which has no text. A span starts at a row number from 1, or at 0 for the header.
    Columns,
}

impl Source {
    pub fn new(name: &str, text: String, kind: SourceKind) -> Self {
        Self { name: name.into(), text, kind, encoding_is_guessed: false }
    }

    pub fn file(name: &str, text: String) -> Arc<Self> {
        Arc::new(Self::new(name, text, SourceKind::File))
    }

    pub fn is_flag(&self) -> bool {
        self.kind == SourceKind::Flag
    }

    pub fn at(self: &Arc<Self>, span: Range<usize>) -> Origin {
        Origin { source: self.clone(), span }
    }
}

/// The place where a key or value was written.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Origin {
    pub fn error(&self, message: impl Into<String>) -> InputError {
        InputError { message: message.into(), origin: Some(self.clone()) }
    }

    /// An error in the expression `text`, which was written here. It marks the part at fault.
    pub fn expression_error(&self, text: &str, ExpressionError { span, message }: ExpressionError) -> InputError {
        let written = self.source.text.get(self.span.clone()).filter(|_| self.source.kind == SourceKind::File);
        // Escapes make what was written differ from the text.
        match written.and_then(|written| written.find(text)).map(|start| self.span.start + start) {
            Some(start) => self.source.at(start + span.start..start + span.end).error(message),
            None => self.error(format!(
                "{message} (at character {} of the expression)",
                text[..span.start].chars().count() + 1
            )),
        }
    }

    /// A hash key that distinguishes this place from every other.
    pub fn id(&self) -> OriginId {
        (Arc::as_ptr(&self.source), self.span.clone())
    }
}

pub(crate) type OriginId = (*const Source, Range<usize>);

/// A mistake in an experiment. It displays as the message, followed by the offending line.
#[derive(Clone, Debug, thiserror::Error)]
pub struct InputError {
    message: String,
    origin: Option<Origin>,
}

impl InputError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: None }
    }

    pub(crate) fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// The message, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file's name and the line number, from 1. `None` if the error is in an override, or has no single place.
    pub fn place(&self) -> Option<(&str, usize)> {
        let Origin { source, span } = self.origin.as_ref().filter(|origin| !origin.source.is_flag())?;
        if source.kind == SourceKind::Columns {
            return Some((&source.name, span.start + 1));
        }
        Some((&source.name, source.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1))
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A message only gets longer than this by quoting a huge value.
        const MAX_MESSAGE_CHARS: usize = 1000;
        const MAX_QUOTED_LINE_BYTES: usize = 10_000;
        let shown = self.message.chars().take(MAX_MESSAGE_CHARS).map(|c| if c.is_control() { '\u{FFFD}' } else { c });
        f.write_str(&shown.collect::<String>())?;
        let Some(Origin { source, span }) = &self.origin else { return Ok(()) };
        match (source.kind, span.start) {
            (SourceKind::Flag, _) => return write!(f, "\n --> {} {}", source.name, source.text),
            (SourceKind::Columns, 0) => return write!(f, "\n --> {}", source.name),
            (SourceKind::Columns, row) => return write!(f, "\n --> {}, row {row}", source.name),
            (SourceKind::File, _) => {}
        }

        let text = source.text.as_str();
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        let number = self.place().map_or(1, |(_, number)| number);
        if line.len() > MAX_QUOTED_LINE_BYTES {
            return write!(f, "\n --> {}:{number}", source.name);
        }
        let within = |offset: usize| line.floor_char_boundary(offset.saturating_sub(line_start));
        let mark = AnnotationKind::Primary.span(within(start)..within(span.end.max(start)));
        let snippet = Snippet::source(line).line_start(number).path(&source.name).annotation(mark);
        let rendered = Renderer::plain().render(&[Level::ERROR.primary_title("").element(snippet)]);
        write!(f, "\n{}", rendered.split_once('\n').map_or("", |(_title, rest)| rest))
    }
}

/// A suggestion to append to a message, or nothing if no known name is close to the typed one.
pub(crate) fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    names::nearest(typed, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
