//! Decodes the bytes of a text file, and normalises text so that equivalent spellings compare equal.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use unicode_normalization::UnicodeNormalization;

use crate::{
    document::Node,
    error::{InputError, Source, SourceKind},
};

/// Decodes the file `name`, removes any byte-order mark, and turns all line endings into `\n`.
///
/// UTF-8 and UTF-16 are recognised. Anything else is read in the `declared` encoding, or failing that as Windows-1252.
pub(crate) fn decode(name: &str, bytes: &[u8], declared: Option<&'static Encoding>) -> Source {
    let known = match bytes {
        // UTF-16 without a byte-order mark, which starts with a Latin letter.
        [1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, ..] => Some(UTF_16BE),
        _ => str::from_utf8(bytes).map_or(declared, |_| Some(UTF_8)),
    };
    // A byte-order mark overrides the encoding that `decode` is called on.
    let (text, used, _) = known.unwrap_or(WINDOWS_1252).decode(bytes);
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
    Source { encoding_is_guessed: known.is_none() && used == WINDOWS_1252, ..Source::new(name, text, SourceKind::File) }
}

pub(crate) fn read_encoding(node: &Node) -> Result<&'static Encoding, InputError> {
    let label = node.text("encoding")?;
    // The decoder knows the WHATWG labels, which lack some names that Python and Windows use.
    let known = match label.to_lowercase().replace('_', "-").as_str() {
        "cp932" => "shift_jis".into(),
        "cp936" => "gbk".into(),
        "cp949" => "euc-kr".into(),
        "cp950" => "big5".into(),
        "latin-1" => "latin1".into(),
        "utf-8-sig" => "utf-8".into(),
        other => other.to_owned(),
    };
    [label, &known].into_iter().find_map(|name| Encoding::for_label_no_replacement(name.as_bytes())).ok_or_else(|| {
        node.error(format!(
            "there is no `encoding` `{label}`; it takes names such as `shift_jis`, `euc-kr`, `gbk` or `windows-1251`"
        ))
    })
}

/// Trims the text and converts it to Unicode's NFKC form, with ASCII digits and without invisible marks.
pub(crate) fn normalize(text: &str) -> Cow<'_, str> {
    /// The digit zero in Arabic, Persian, Devanagari, Bengali and Thai.
    const ZEROS: [char; 5] = ['\u{660}', '\u{6F0}', '\u{966}', '\u{9E6}', '\u{E50}'];
    if text.is_ascii() {
        return text.trim().into();
    }
    let is_invisible = |c: &char| matches!(c, '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}');
    let ascii_digit = |c: char| {
        ZEROS.iter().find_map(|&zero| char::from_digit((c as u32).checked_sub(zero as u32)?, 10)).unwrap_or(c)
    };
    // NFKC would turn a superscript footnote mark into one more digit.
    let without_superscripts =
        text.chars().map(|c| if matches!(c, '¹' | '²' | '³' | '⁰' | '⁴'..='⁹') { '*' } else { c });
    without_superscripts
        .nfkc()
        .filter(|c| !is_invisible(c))
        .map(ascii_digit)
        .collect::<String>()
        .trim()
        .to_owned()
        .into()
}

/// Limits the words that are searched for a "did you mean" hint. The search is slow, and a file can hold millions.
pub(crate) fn suggestion_candidates<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    const MAX_WORD_BYTES: usize = 200;
    const MAX_BYTES: usize = 1 << 18;
    let mut bytes = 0;
    let fits = |word: &&str| {
        bytes += word.len();
        bytes <= MAX_BYTES
    };
    words.into_iter().filter(|word| word.len() <= MAX_WORD_BYTES).take_while(fits).collect()
}
