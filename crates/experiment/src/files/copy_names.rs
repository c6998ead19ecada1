//! Chooses the names under which input files are copied into a results folder. Result tables name maps the same way.
//!
//! A name never depends on the order in which files are given, and a name that is used as a path again is unchanged.

use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Prefixes of the paths that a results folder uses, or may use, for its own files.
const RESERVED_PREFIXES: [&str; 7] =
    [".", "experiment.toml", "manifest.json", "report.html", "series/", "shard-", "slurm-logs/"];

/// The final name of each of these distinct files, from the paths as they were written.
pub fn final_names(paths: &[PathBuf]) -> Vec<String> {
    // Some file systems ignore letter case.
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (index, path) in paths.iter().enumerate() {
        by_name.entry(relative_name(path).to_lowercase()).or_default().push(index);
    }
    let (mut names, mut used) = (vec![None; paths.len()], HashSet::new());
    for (name, mut files) in by_name.into_iter().filter(|(name, _)| is_allowed(name)) {
        if files.len() > 1 {
            files.retain(|&file| stays_inside_folder(&paths[file]));
        }
        if let [file] = files[..] {
            names[file] = Some(relative_name(&paths[file]));
            used.insert(name);
        }
    }
    paths.iter().zip(names).map(|(path, name)| name.unwrap_or_else(|| unused_hashed_name(path, &mut used))).collect()
}

/// A name to use until all files are known. It is added to `used`, and is final unless another file's name collides.
pub fn provisional_name(path: &Path, used: &mut HashSet<String>) -> String {
    let name = relative_name(path);
    if is_allowed(&name.to_lowercase()) && used.insert(name.to_lowercase()) {
        name
    } else {
        unused_hashed_name(path, used)
    }
}

/// The names that a file at this path may have been given, with the more specific one first.
pub fn candidates(path: &Path) -> [String; 2] {
    [hashed_name(path, 0), relative_name(path)]
}

pub fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

fn stays_inside_folder(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Whether a copy may have this lower-case name. Parquet readers would mistake any `.parquet` file for a result.
fn is_allowed(name: &str) -> bool {
    let is_map_of_risk = name.starts_with("maps/point-") && name.ends_with(".tif");
    !name.ends_with(".parquet")
        && !is_map_of_risk
        && !RESERVED_PREFIXES.iter().any(|prefix| format!("{name}/").starts_with(prefix))
}

/// The path without its root and any `..`, which would lead out of the results folder.
fn relative_name(path: &Path) -> String {
    join_with_slashes(path.components().filter(|part| matches!(part, Component::Normal(_))))
}

/// `input-HASH-NAME`, from a hash of the path and the file's own name.
fn hashed_name(path: &Path, attempt: u64) -> String {
    let hash = xxh3_64_with_seed(join_with_slashes(without_dots(path).components()).as_bytes(), attempt) as u32;
    format!("input-{hash:08x}-{}", path.file_name().unwrap_or_default().to_string_lossy().replace('.', "-"))
}

fn unused_hashed_name(path: &Path, used: &mut HashSet<String>) -> String {
    let mut names = (0..).map(|attempt| hashed_name(path, attempt));
    names.find(|name| used.insert(name.to_lowercase())).expect("the attempts do not run out")
}

fn join_with_slashes<'a>(parts: impl Iterator<Item = Component<'a>>) -> String {
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
