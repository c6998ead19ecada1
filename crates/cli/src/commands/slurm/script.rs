//! Builds a Slurm batch script. Paths and values from the user are quoted, so that each stays a single argument.

use crate::error::{Error, Result};

#[derive(Clone)]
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
            folder: shell_quote(folder),
            command: command.into_iter().map(shell_quote).collect::<Vec<_>>().join(" "),
        }
    }

    /// Adds an `#SBATCH` line. Pass text from the user through [`quote_directive`] first.
    pub fn with(mut self, directive: String) -> Self {
        self.directives.push(directive);
        self
    }

    /// Makes each task of an array run the shard whose number is the task's index plus `offset`.
    pub fn sharded(mut self, shards: u32, offset: u32) -> Self {
        let shard =
            if offset == 0 { "${SLURM_ARRAY_TASK_ID}".into() } else { format!("$((SLURM_ARRAY_TASK_ID + {offset}))") };
        self.command += &format!(" --shard \"{shard}/{shards}\"");
        self
    }

    /// Appends the paths in `folder` that match a shell pattern to the command.
    pub fn with_glob(mut self, folder: &str, pattern: &str) -> Self {
        self.command += &format!(" {}/{pattern}", shell_quote(folder));
        self
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    /// The script uses `exec` so that the signal which Slurm sends at the time limit reaches epigrid, and not the shell.
    pub fn text(&self) -> String {
        let directives: String = self.directives.iter().map(|directive| format!("#SBATCH {directive}\n")).collect();
        format!("#!/bin/bash\n{directives}\nset -eu\ncd {}\nexec {}\n", self.folder, self.command)
    }
}

fn needs_no_quotes(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+=/.,:@%".contains(&byte))
}

fn shell_quote(word: &str) -> String {
    // Quoting fails only on a null character, which no path or argument can contain.
    shlex::try_quote(word).unwrap_or_default().into()
}

/// Quotes an option's value for an `#SBATCH` line. The rules differ from a shell's: a backslash escapes inside any
/// kind of quotes, and a line break cannot be written at all.
pub fn quote_directive(option: &str) -> Result<String> {
    let (name, value) = option.split_at(option.find(['=', ' ']).map_or(option.len(), |end| end + 1));
    if !name.starts_with('-') || !needs_no_quotes(name.trim_end()) || option.contains(char::is_control) {
        return Err(Error::BadInput(format!(
            "{option:?} is no option for sbatch: expected one like `--qos=long`, on one line"
        )));
    }
    if value.is_empty() || needs_no_quotes(value) {
        return Ok(option.into());
    }
    Ok(format!("{name}\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")))
}

/// Refuses an option that would undo the array, or keep `sbatch` from running the script and printing the job's id.
pub fn refuse_owned_option(option: &str) -> Result {
    /// The long name, its shortest abbreviation that `sbatch` accepts, the short form, and what to do instead.
    const OWNED: [(&str, &str, Option<&str>, &str); 4] = [
        ("--array", "--ar", Some("-a"), "`--shards` sets the number of tasks, and `--throttle` how many run at once"),
        ("--wrap", "--wr", None, "epigrid writes the script"),
        ("--test-only", "--te", None, "without `--submit` the script is printed, and you can test that"),
        ("--quiet", "--qu", Some("-Q"), "epigrid needs the job's id"),
    ];
    let typed = option.split(['=', ' ']).next().unwrap_or_default();
    for (name, abbreviation, short, advice) in OWNED {
        if typed.starts_with(abbreviation) && name.starts_with(typed)
            || short.is_some_and(|short| typed.starts_with(short))
        {
            return Err(Error::BadInput(format!("`--sbatch` cannot pass `{name}`: {advice}")));
        }
    }
    Ok(())
}
