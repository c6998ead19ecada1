//! What the copy of an input file is called in a results folder. The tables call a map the same.
//!
//! A name never depends on the order in which files are given, and a name that is given back as a path stays as it is.

use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How the paths of a results folder's own files begin, or might.
const TAKEN: [&str; 7] = [".", "experiment.toml", "manifest.json", "report.html", "series/", "shard-", "slurm-logs/"];

/// The name of each of some different files, from their paths as written.
pub fn of_all(paths: &[PathBuf]) -> Vec<String> {
    // Some file systems do not tell letter cases apart.
    let mut namesakes = HashMap::<_, Vec<_>>::new();
    for (index, path) in paths.iter().enumerate() {
        namesakes.entry(plain(path).to_lowercase()).or_default().push(index);
    }
    let (mut names, mut used) = (vec![None; paths.len()], HashSet::new());
    for (name, mut files) in namesakes.into_iter().filter(|(name, _)| is_free(name)) {
        if files.len() > 1 {
            files.retain(|&file| is_inside(&paths[file]));
        }
        if let [file] = files[..] {
            names[file] = Some(plain(&paths[file]));
            used.insert(name);
        }
    }
    paths.iter().zip(names).map(|(path, name)| name.unwrap_or_else(|| unused_tagged(path, &mut used))).collect()
}

/// A name that serves until all files are known, and is final unless the file has a namesake. It joins the `used` ones.
pub fn provisional(path: &Path, used: &mut HashSet<String>) -> String {
    let name = plain(path);
    if is_free(&name.to_lowercase()) && used.insert(name.to_lowercase()) { name } else { unused_tagged(path, used) }
}

/// The names that a file at this path may have been given. The first is the surer sign.
pub fn candidates(path: &Path) -> [String; 2] {
    [tagged(path, 0), plain(path)]
}

pub fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Whether a copy may have this name, which is in lower case. Readers would take any Parquet file for a result.
fn is_free(name: &str) -> bool {
    !name.ends_with(".parquet") && !TAKEN.iter().any(|taken| format!("{name}/").starts_with(taken))
}

/// The path without the root and the `..` that would lead out of a folder.
fn plain(path: &Path) -> String {
    joined(path.components().filter(|part| matches!(part, Component::Normal(_))))
}

/// The file's own name, after a hash of its path.
fn tagged(path: &Path, attempt: u64) -> String {
    let tag = xxh3_64_with_seed(joined(without_dots(path).components()).as_bytes(), attempt) as u32;
    format!("input-{tag:08x}-{}", path.file_name().unwrap_or_default().to_string_lossy().replace('.', "-"))
}

fn unused_tagged(path: &Path, used: &mut HashSet<String>) -> String {
    let mut names = (0..).map(|attempt| tagged(path, attempt));
    names.find(|name| used.insert(name.to_lowercase())).expect("the attempts do not run out")
}

fn joined<'a>(parts: impl Iterator<Item = Component<'a>>) -> String {
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
