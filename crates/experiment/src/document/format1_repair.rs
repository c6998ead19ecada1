//! Repairs the experiment text that is stored in the manifests of results format 1.

use toml::de::DeValue;
use toml_parser::{Source, lexer::TokenKind};
use toml_writer::{ToTomlValue, TomlStringBuilder};

/// Makes the text valid TOML. Format 1 wrote a key with a line break or both kinds of quote as a multi-line string,
/// which TOML allows only for values. Each such string becomes a one-line string.
pub fn repair_format1_text(text: &str) -> String {
    let mut repaired = String::with_capacity(text.len());
    for token in Source::new(text).lex() {
        let written = &text[token.span().start()..token.span().end()];
        let is_multi_line = matches!(token.kind(), TokenKind::MlBasicString | TokenKind::MlLiteralString);
        match is_multi_line.then(|| DeValue::parse(written).map(toml::Spanned::into_inner)) {
            Some(Ok(DeValue::String(string))) => {
                repaired += &TomlStringBuilder::new(&string).as_basic().to_toml_value()
            }
            _ => repaired += written,
        }
    }
    repaired
}
