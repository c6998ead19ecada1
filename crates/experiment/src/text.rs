//! Files as people save them.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use unicode_normalization::UnicodeNormalization;

use crate::{InputError, document::Node};

/// Reads a file of at most `mebibytes`. A larger one, or one without end, is refused.
pub(crate) fn read(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) = (File::open(path)?, mebibytes << 20, Vec::new());
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is over the limit of {mebibytes} MiB")));
    }
    Ok(bytes)
}

/// The encoding that the bytes themselves show: UTF-8 or UTF-16.
pub(crate) fn evident_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match (Encoding::for_bom(bytes), bytes) {
        (Some((marked, _)), _) => Some(marked),
        (None, [1..=255, 0, ..]) => Some(UTF_16LE),
        (None, [0, 1..=255, ..]) => Some(UTF_16BE),
        _ => str::from_utf8(bytes).is_ok().then_some(encoding_rs::UTF_8),
    }
}

/// Text without a byte-order mark and with plain line ends. Unless its encoding is evident, it is in the one that is
/// given, or else in Windows' old western one.
pub(crate) fn decode(bytes: &[u8], given: Option<&'static Encoding>) -> String {
    let text = evident_encoding(bytes).or(given).unwrap_or(WINDOWS_1252).decode_with_bom_removal(bytes).0;
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

pub(crate) fn read_encoding(node: &Node) -> Result<&'static Encoding, InputError> {
    let label = node.text("encoding")?;
    // The web's names, which the decoder knows, lack some that Python and Windows use.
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
        node.origin.error(format!(
            "there is no `encoding` `{label}`; it takes names such as `shift_jis`, `euc-kr`, `gbk` or `windows-1251`"
        ))
    })
}

/// One spelling for texts that read the same: Unicode's NFKC, with western digits and without invisible marks.
pub(crate) fn normal(text: &str) -> Cow<'_, str> {
    /// Arabic, Persian, Devanagari, Bengali and Thai.
    const ZEROS: [char; 5] = ['\u{660}', '\u{6F0}', '\u{966}', '\u{9E6}', '\u{E50}'];
    if text.is_ascii() {
        return text.trim().into();
    }
    let is_invisible = |c: &char| matches!(c, '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}');
    let western = |c: char| {
        ZEROS.iter().find_map(|&zero| char::from_digit((c as u32).checked_sub(zero as u32)?, 10)).unwrap_or(c)
    };
    // NFKC would turn a footnote's mark into one more digit.
    let unraised = text.chars().map(|c| if matches!(c, '¹' | '²' | '³' | '⁰' | '⁴'..='⁹') { '*' } else { c });
    unraised.nfkc().filter(|c| !is_invisible(c)).map(western).collect::<String>().trim().to_owned().into()
}

/// Those of a file's own words that a misspelt one is compared with. Comparing is slow, and a file can hold millions.
pub(crate) fn worth_suggesting<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    const LONGEST_WORD: usize = 200;
    const MOST_BYTES: usize = 1 << 18;
    let mut bytes = 0;
    let fits = |word: &&str| {
        bytes += word.len();
        bytes <= MOST_BYTES
    };
    words.into_iter().filter(|word| word.len() <= LONGEST_WORD).take_while(fits).collect()
}
