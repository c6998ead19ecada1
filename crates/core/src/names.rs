//! Matching the names that users type against known names, and suggesting corrections.

/// Whether `typed` is the built-in `name`, in any letter case and with `-` and `_` taken as the same.
pub fn same(typed: &str, name: &str) -> bool {
    typed.len() == name.len() && typed.bytes().map(normalize).eq(name.bytes().map(normalize))
}

fn normalize(byte: u8) -> u8 {
    if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() }
}

/// The name that `typed` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_SIMILARITY: f64 = 0.8;
    const LONGEST_TYPO: usize = 100;
    if typed.len() > LONGEST_TYPO {
        return None;
    }
    let normalized = |name: &str| name.to_lowercase().replace('-', "_");
    let typed = normalized(typed);
    let similarity = |name: &str| {
        let name = normalized(name);
        let by_edits = strsim::normalized_damerau_levenshtein(&typed, &name).midpoint(1.0);
        let is_one_edit = name.len() > 2 && strsim::damerau_levenshtein(&typed, &name) == 1;
        if is_one_edit { by_edits } else { by_edits.min(strsim::jaro_winkler(&typed, &name) + 0.1) }
    };
    let scored = names.into_iter().map(|name| (similarity(name), name));
    scored.filter(|(score, _)| *score >= MIN_SIMILARITY).reduce(|a, b| if b.0 > a.0 { b } else { a }).map(|best| best.1)
}

/// A hint for an unknown name: "did you mean" the nearest of `names`, or else a list of them all.
pub fn hint<'a>(typed: &str, names: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(typed, names.clone()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("expected {}", list(names)),
    }
}

/// Formats names as "`a`, `b` or `c`".
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match quoted.pop() {
        Some(last) if !quoted.is_empty() => format!("{} or {last}", quoted.join(", ")),
        last => last.unwrap_or_else(|| "nothing".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_find_their_name_and_unrelated_words_find_none() {
        let names = ["p_infect", "p_import", "infectious_steps", "width", "seed", "sir"];
        for (typed, meant) in
            [("p_infct", "p_infect"), ("widht", "width"), ("sri", "sir"), ("Infectious-Days", "infectious_steps")]
        {
            assert_eq!(nearest(typed, names), Some(meant));
        }
        assert_eq!(nearest("banana", names), None);
    }
}
