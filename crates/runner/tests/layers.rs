//! The crate's modules import each other in only one direction, in the order that `lib.rs` lists.

use std::{fs, path::Path};

/// The first segment of the path at the start of `text`, or of each path in a list such as `{a::b, c::{d, e}}`.
fn first_segments(text: &str) -> Vec<&str> {
    let (mut starts, mut depth) = (if text.starts_with('{') { Vec::new() } else { vec![text] }, 0);
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => starts.push(text[at + 1..].trim_start()),
            _ => {}
        }
    }
    let names = starts.into_iter().filter_map(|start| start.split(|c: char| !c.is_alphanumeric()).next());
    names.filter(|name| !name.is_empty()).collect()
}

fn check_imports(path: &Path, allowed: &[&str]) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|entry| check_imports(&entry.unwrap().path(), allowed));
    }
    // The fault tests drive the whole runner, and documentation may link to anything.
    let text = if path.ends_with("fault_tests.rs") { String::new() } else { fs::read_to_string(path).unwrap() };
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    for name in code.split("crate::").skip(1).flat_map(first_segments) {
        assert!(allowed.contains(&name), "{} imports `crate::{name}`, and may import only {allowed:?}", path.display());
    }
}

#[test]
fn a_layer_imports_only_the_layers_listed_before_it() {
    let (source, lib) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), include_str!("../src/lib.rs"));
    let layers: Vec<_> = lib.lines().filter_map(|line| line.strip_prefix("//! 1. `")?.split('`').next()).collect();
    for path in
        fs::read_dir(source).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("lib.rs"))
    {
        let position = layers.iter().position(|layer| path.file_stem().unwrap() == *layer);
        check_imports(&path, &layers[..=position.expect("`lib.rs` lists every module")]);
    }
}
