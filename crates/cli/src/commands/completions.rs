//! `epigrid completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::{Context, args::Cli, error::Result, print};

pub fn completions(shell: Shell, context: &Context) -> Result {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "epigrid", &mut script);
    let script = String::from_utf8_lossy(&script);
    Ok(if context.json { print::json(&json!({ "script": script })) } else { print::line(script.trim_end()) }?)
}
