//! A batch script, in which whatever a user typed stays one word.

use crate::error::{Error, Result};

pub struct Script {
    directives: Vec<String>,
    folder: String,
    command: String,
}

impl Script {
    /// A script that runs a command in `folder`.
    pub fn new<'a>(name: &str, folder: &str, command: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            directives: vec![format!("--job-name={name}"), "--ntasks=1".into()],
            folder: quoted(folder),
            command: command.into_iter().map(quoted).collect::<Vec<_>>().join(" "),
        }
    }

    /// Adds a directive, which must be safe as it is; see [`directive`].
    pub fn with(mut self, directive: String) -> Self {
        self.directives.push(directive);
        self
    }

    pub fn sharded(mut self, shards: u32) -> Self {
        self.command += &format!(" --shard \"${{SLURM_ARRAY_TASK_ID}}/{shards}\"");
        self
    }

    /// Adds the paths in `folder` that match a pattern of the shell's.
    pub fn on_each(mut self, folder: &str, pattern: &str) -> Self {
        self.command += &format!(" {}/{pattern}", quoted(folder));
        self
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    /// With `exec`, the signal that Slurm sends at the time limit reaches epigrid itself.
    pub fn text(&self) -> String {
        let directives: String = self.directives.iter().map(|directive| format!("#SBATCH {directive}\n")).collect();
        format!("#!/bin/bash\n{directives}\nset -eu\ncd {}\nexec {}\n", self.folder, self.command)
    }
}

/// Whether `sbatch` reads it as it stands.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+=/.,:@%".contains(&byte))
}

/// One word to the shell.
fn quoted(word: &str) -> String {
    // Only a word with a null character cannot be quoted, and no name of a file or argument has one.
    shlex::try_quote(word).unwrap_or_default().into()
}

/// An option and its value as `sbatch` reads them in a script, which is not as a shell would: a backslash escapes
/// within any quotes, and nothing can stand for the end of a line.
pub fn directive(option: &str) -> Result<String> {
    let (name, value) = option.split_at(option.find(['=', ' ']).map_or(option.len(), |end| end + 1));
    if !name.starts_with('-') || !is_plain(name.trim_end()) || option.contains(char::is_control) {
        return Err(Error::BadInput(format!(
            "{option:?} is no option for sbatch: expected one like `--qos=long`, on one line"
        )));
    }
    if value.is_empty() || is_plain(value) {
        return Ok(option.into());
    }
    Ok(format!("{name}\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")))
}

/// Ascending numbers as `0-3,7,9-10`.
pub fn ranges(numbers: &[u32]) -> String {
    let range = |stretch: &[u32]| match stretch {
        [first, .., last] => format!("{first}-{last}"),
        _ => stretch[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
