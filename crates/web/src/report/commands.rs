//! The shell commands that a report lists for repeating its runs.

use epigrid_runner::Status;
use serde_json::Value as Json;

/// An `epigrid` command line in which each of `words` is quoted for a shell.
fn command(words: &[&str]) -> String {
    // Only a word with a null character cannot be quoted, and no name of a file or argument has one.
    shlex::try_join(["epigrid"].iter().chain(words).copied()).unwrap_or_default()
}

pub fn sweep_commands(name: &str, status: &Status, data: &Json) -> Vec<String> {
    let (out, shard) = (format!("results/{name}"), status.shard.map(|shard| shard.to_string()));
    let folder = status.shard.map_or(out.clone(), |shard| format!("{out}/{}", shard.folder_name()));
    let run =
        ["run", "experiment.toml", "--out", &out].into_iter().chain(shard.iter().flat_map(|shard| ["--shard", shard]));
    let compare = data["effects"]["baseline"].as_array().map(|conditions| {
        let options = conditions.iter().filter_map(Json::as_str).flat_map(|condition| ["--baseline", condition]);
        command(&["compare", &folder].into_iter().chain(options).collect::<Vec<_>>())
    });
    [command(&run.collect::<Vec<_>>())].into_iter().chain(compare).chain([command(&["report", &folder])]).collect()
}

pub fn calibration_commands(name: &str) -> Vec<String> {
    let out = format!("results/{name}");
    vec![command(&["calibrate", "experiment.toml", "--out", &out]), command(&["report", &out])]
}
