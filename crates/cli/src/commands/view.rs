//! `epigrid view`: starts the live viewer's server, and opens a browser on it.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
};

use clap::Args;
use epigrid_experiment::{internal, internal::EditablePoint};
use epigrid_runner::Runner;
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
    /// A model's name, an experiment file, or a results folder [default: the first of `epigrid models`]
    #[arg(value_name = "MODEL-FILE-or-DIR")]
    source: Option<PathBuf>,

    #[command(flatten)]
    overrides: Overrides,

    /// Which point to start from, by its position in a file's sweep or its number in a folder's tables [default: 0]
    #[arg(long, value_name = "P", requires = "source")]
    point: Option<usize>,

    /// Which replica of that point to show [default: 0]
    #[arg(long, value_name = "R")]
    replica: Option<u32>,

    /// Also answer through a proxy, such as JupyterHub, at this name in the browser's address. May be repeated
    #[arg(long, value_name = "NAME[:PORT]", value_parser = parse_host)]
    allow_host: Vec<String>,

    /// The port of 127.0.0.1 to listen on; 0 takes any that is free [default: 8642, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Only print the address, and do not open a browser
    #[arg(long)]
    no_open: bool,

    #[command(flatten)]
    machine: MachineArgs,
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    let is_host =
        !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:[]".contains(letter));
    is_host
        .then(|| text.into())
        .ok_or("expected a name such as hub.example.org, without https://, a path or a wildcard")
}

pub fn view(args: &ViewArgs, context: &Context) -> Result {
    let (title, editable) = first_entry(args, context)?;
    let viewer = Viewer::new(&context.loader, &title, editable, args.machine.backend(), args.machine.resources())?;
    let viewer = args.allow_host.iter().fold(viewer, |viewer, host| viewer.allow_host(host));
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
fn first_entry(args: &ViewArgs, context: &Context) -> Result<(String, EditablePoint)> {
    let loader = args.overrides.apply_to(&context.loader);
    let first_model = || loader.models().first().map(|model| PathBuf::from(&model.schema().name));
    let source = args.source.clone().or_else(first_model).unwrap_or_default();
    let title = source.file_name().unwrap_or(source.as_os_str()).to_string_lossy().into_owned();
    if internal::is_model_name(&loader, &source) {
        if args.point.is_some() || args.replica.is_some() {
            return Err(Error::bad_input(
                "`--point` and `--replica` pick a run of a file or a folder, and this is a model",
            ));
        }
        let editable = EditablePoint::of_model(&loader, &source.to_string_lossy())?;
        return Ok((editable.schema().name.clone(), editable));
    } else if source.is_dir() {
        return stored_run(args, &source, &title, context);
    }
    let experiment = loader.file(&source)?;
    let index = choose_point(&experiment, args.point)?;
    let mut editable = EditablePoint::new(&loader, &experiment, index)?;
    editable.run_seed =
        args.replica.map(|replica| experiment.point(index).map(|point| point.run_seed(replica))).transpose()?;
    Ok((title, editable))
}

/// The run of a results folder that `epigrid replay` would repeat.
fn stored_run(args: &ViewArgs, folder: &Path, name: &str, context: &Context) -> Result<(String, EditablePoint)> {
    if !args.overrides.set.is_empty() {
        return Err(Error::bad_input(
            "a folder's run has its own values, so it takes no `--set`; change them in the page",
        ));
    }
    let number = args.point.map_or(0, |point| point.try_into().unwrap_or(u32::MAX));
    let (mut results, replica) = (Runner::new(context.loader.clone()).open(folder)?, args.replica.unwrap_or(0));
    let (point, _) = results.find_run(number, replica)?;
    let mut editable = EditablePoint::new(&context.loader, results.experiment(), results.index_of(number)?)?;
    (editable.run_seed, editable.folder) = (Some(point.run_seed(replica)), folder.into());
    Ok((format!("{name}: point {number}, replica {replica}"), editable))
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
