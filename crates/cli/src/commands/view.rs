//! `epigrid view`: starts the live viewer's server, and opens a browser on it.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    path::PathBuf,
};

use clap::Args;
use epigrid_experiment::{internal, internal::EditablePoint};
use epigrid_web::Viewer;
use serde_json::json;

use super::sim::choose_point;
use crate::{
    context::Context,
    error::{Error, Result},
    options::{MachineArgs, Overrides},
    print::say,
};

/// A fixed port is tried first, so that a tab left open from an earlier session only needs a reload.
const DEFAULT_PORT: u16 = 8642;

#[derive(Args)]
pub struct ViewArgs {
    /// A model's name, or an experiment file [default: the first of `epigrid models`]
    #[arg(value_name = "MODEL-or-FILE")]
    source: Option<PathBuf>,

    #[command(flatten)]
    overrides: Overrides,

    /// Which point to start from, by its position in the file's sweep [default: 0]
    #[arg(long, value_name = "P", requires = "source")]
    point: Option<usize>,

    /// The port of 127.0.0.1 to listen on; 0 takes any that is free [default: 8642, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address, and do not open a browser
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    machine: MachineArgs,
}

pub fn view(args: &ViewArgs, context: &Context) -> Result {
    let (title, draft) = first_draft(args, context)?;
    let viewer = Viewer::new(&context.loader, &title, draft, args.machine.backend(), args.machine.resources())?;
    let (listener, address) = listen(args.port)?;
    let url = format!("http://{address}/");
    context.print(&json!({ "url": url, "port": address.port() }), &url)?;
    say("The viewer is at this address until you press Ctrl-C.");
    if !args.no_open && open::that_detached(&url).is_err() {
        say("No browser could be started, so open the address yourself.");
    }
    viewer.serve(listener).map_err(|error| Error::Failed(format!("the viewer stopped: {error}")))
}

/// Returns the menu title and the settings that a new tab starts with.
fn first_draft(args: &ViewArgs, context: &Context) -> Result<(String, EditablePoint)> {
    let loader = args.overrides.apply_to(&context.loader);
    let first_model = || loader.models().first().map(|model| PathBuf::from(&model.schema().name));
    let source = args.source.clone().or_else(first_model).unwrap_or_default();
    if internal::is_model_name(&loader, &source) {
        if args.point.is_some() {
            return Err(Error::bad_input("`--point` picks a point of an experiment file, and this is a model"));
        }
        let draft = EditablePoint::of_model(&loader, &source.to_string_lossy())?;
        return Ok((draft.schema().name.clone(), draft));
    }
    let experiment = loader.file(&source)?;
    let draft = EditablePoint::new(&loader, &experiment, choose_point(&experiment, args.point)?)?;
    Ok((source.file_name().unwrap_or_default().to_string_lossy().into_owned(), draft))
}

fn listen(port: Option<u16>) -> Result<(TcpListener, SocketAddr)> {
    let listening = port.map_or_else(|| Viewer::bind(DEFAULT_PORT).or_else(|_| Viewer::bind(0)), Viewer::bind);
    let port = port.unwrap_or(0);
    listening.map_err(|error| {
        Error::Failed(match error.kind() {
            io::ErrorKind::AddrInUse => format!("port {port} is in use; give another, or `--port 0` for any free one"),
            _ => format!("cannot listen on port {port}: {error}"),
        })
    })
}
