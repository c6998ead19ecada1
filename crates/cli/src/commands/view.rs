//! `epigrid view`.

use std::{io, path::PathBuf};

use clap::Args;
use epigrid_experiment::Draft;
use epigrid_web::{Listening, Viewer};
use serde_json::json;

use super::sim::choose_point;
use crate::{
    Context,
    args::{Machine, Overrides},
    error::{Error, Result},
    print::{self, say},
};

/// Tried first, so that a tab from last time only needs a reload.
const USUAL_PORT: u16 = 8642;

#[derive(Args)]
pub struct ViewArgs {
    /// A model's name, or an experiment file [default: the first of `epigrid models`]
    #[arg(value_name = "MODEL-or-FILE")]
    source: Option<PathBuf>,

    #[command(flatten)]
    overrides: Overrides,

    /// Which point to start from, by its place in the file's sweep [default: 0]
    #[arg(long, value_name = "P", requires = "source")]
    point: Option<usize>,

    /// The port of 127.0.0.1 to listen on; 0 takes any that is free [default: 8642, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address, and do not open a browser
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    machine: Machine,
}

pub fn view(args: &ViewArgs, context: &Context) -> Result {
    let (title, draft) = first_draft(args, context)?;
    let viewer = Viewer::new(&context.loader, &title, draft, args.machine.backend(), args.machine.resources())?;
    let server = listen(&viewer, args.port)?;
    let url = server.url();
    if context.json { print::json(&json!({ "url": url, "port": server.port() })) } else { print::line(&url) }?;
    say("The viewer is at this address until you press Ctrl-C.");
    if !args.no_open && open::that_detached(&url).is_err() {
        say("No browser could be started, so open the address yourself.");
    }
    server.serve().map_err(|error| Error::Failed(format!("the viewer stopped: {error}")))
}

/// What a new tab shows, and its title in the menu.
fn first_draft(args: &ViewArgs, context: &Context) -> Result<(String, Draft)> {
    let loader = args.overrides.on(&context.loader);
    let first_model = || loader.models().first().map(|model| PathBuf::from(&model.schema().name));
    let source = args.source.clone().or_else(first_model).unwrap_or_default();
    if loader.is_model_name(&source) {
        if args.point.is_some() {
            return Err(Error::bad_input("`--point` picks a point of an experiment file, and this is a model"));
        }
        let draft = Draft::of_model(&loader, &source.to_string_lossy())?;
        return Ok((draft.schema().name.clone(), draft));
    }
    let experiment = loader.file(&source)?;
    let draft = Draft::new(&loader, &experiment, choose_point(&experiment, args.point)?)?;
    Ok((source.file_name().unwrap_or_default().to_string_lossy().into_owned(), draft))
}

fn listen(viewer: &Viewer, port: Option<u16>) -> Result<Listening> {
    let listening = match port {
        Some(port) => viewer.listen(port),
        None => viewer.listen(USUAL_PORT).or_else(|_| viewer.listen(0)),
    };
    let port = port.unwrap_or(0);
    listening.map_err(|error| {
        Error::Failed(match error.kind() {
            io::ErrorKind::AddrInUse => format!("port {port} is in use; give another, or `--port 0` for any free one"),
            _ => format!("cannot listen on port {port}: {error}"),
        })
    })
}
