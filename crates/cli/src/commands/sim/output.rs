//! The output of a single run: a table or a map on standard output, and CSV, PNG and GIF files.

use std::{
    io::{self, BufWriter, IsTerminal, Stdout, Write},
    path::{Path, PathBuf},
};

use clap::Args;
use epigrid_core::{Column, ColumnType, Run, Scenario, Value, internal::LandscapeSummary};
use epigrid_picture::{Gif, Style, write_png, write_text};
use epigrid_runner::internal::CsvWriter;

use crate::{
    error::{Error, Result},
    output_file::OutputFile,
    print::say,
};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print the map at each step, in place of the table
    #[arg(long, conflicts_with = "json")]
    text: bool,

    /// Write the statistics of every step to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Draw the last step to this file
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,

    /// Draw every step to this file, as an animation
    #[arg(long, value_name = "FILE")]
    gif: Option<PathBuf>,

    /// How cells are drawn: colormap (squares of colour) or fancy (symbols)
    #[arg(long, default_value = "colormap")]
    style: Style,

    /// Pixels to a cell's side; a colormap PNG with 1 can be read back as a map [default: to suit the grid]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=256))]
    scale: Option<u32>,
}

impl OutputArgs {
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.csv, &self.png, &self.gif].into_iter().flatten()
    }

    pub fn refuse_to_overwrite(&self, experiment: &Path) -> Result {
        let read = experiment.canonicalize().ok();
        match self.files().find(|file| read.is_some() && file.canonicalize().ok() == read) {
            Some(file) => Err(Error::BadInput(format!("{} is the experiment file; write to another", file.display()))),
            None => Ok(()),
        }
    }

    /// The extra bytes needed: a map or picture is drawn from a copy of the grid, at one byte a cell.
    pub fn memory(&self, scenario: &Scenario) -> u64 {
        if self.text || self.png.is_some() || self.gif.is_some() { scenario.size().cells() } else { 0 }
    }
}

pub struct RunOutput<'a> {
    args: &'a OutputArgs,
    scenario: &'a Scenario,
    /// The step, then the step's outputs, each with the width that it is printed in.
    columns: Vec<(Column, usize)>,
    row: Vec<Value>,
    /// `None` under `--json`, and after the pipe has been closed.
    stdout: Option<BufWriter<Stdout>>,
    is_terminal: bool,
    csv: Option<(&'a Path, CsvWriter<OutputFile>)>,
    gif: Option<(&'a Path, Gif<OutputFile>)>,
    png: Option<(&'a Path, OutputFile)>,
}

/// Opens the file at `path`, if there is one, and hands it to `start`.
fn open<T>(path: Option<&Path>, start: impl FnOnce(OutputFile) -> io::Result<T>) -> Result<Option<(&Path, T)>> {
    let Some(path) = path else { return Ok(None) };
    Ok(Some((path, start(OutputFile::create(path)?).map_err(|error| file_error(path, &error))?)))
}

fn file_error(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidInput => Error::BadInput(format!("{}: {error}", path.display())),
        _ => Error::cannot_write(path, error),
    }
}

impl<'a> RunOutput<'a> {
    pub fn open(args: &'a OutputArgs, scenario: &'a Scenario, max_steps: u64, quiet: bool) -> Result<Self> {
        if let Some(file) = args.files().find(|&file| args.files().filter(|&other| other == file).count() > 1) {
            return Err(Error::BadInput(format!("{} is named for two outputs", file.display())));
        }
        let people = LandscapeSummary::of(scenario.params()).map_or(scenario.size().cells(), |summary| summary.hosts);
        let columns =
            [vec![Column::new("step", ColumnType::Int, "The step.")], scenario.schema().step_columns()].concat();
        let width = |(index, column): (usize, &Column)| {
            let largest = if index == 0 { max_steps } else { people };
            let widest = if column.kind == ColumnType::Int { &largest.to_string() } else { "-10.0000" };
            column.name.len().max(widest.len())
        };
        Ok(Self {
            csv: open(args.csv.as_deref(), |file| CsvWriter::new(file, &columns))?,
            gif: open(args.gif.as_deref(), |file| {
                Gif::new(file, scenario.size(), scenario.schema(), args.style, args.scale)
            })?,
            png: open(args.png.as_deref(), Ok)?,
            columns: columns.iter().cloned().zip(columns.iter().enumerate().map(width)).collect(),
            row: Vec::new(),
            stdout: (!quiet).then(|| BufWriter::new(io::stdout())),
            is_terminal: io::stdout().is_terminal(),
            args,
            scenario,
        })
    }

    pub fn show_step(&mut self, run: &Run) -> Result {
        self.row.clear();
        self.row.push(run.steps().into());
        run.step_row(&mut self.row);
        if let Some((path, csv)) = &mut self.csv {
            csv.push(self.row.iter()).map_err(|error| file_error(path, &error))?;
        }
        if let Some((path, gif)) = &mut self.gif {
            gif.add_frame(run.grid().view()).map_err(|error| file_error(path, &error))?;
        }
        let printed = if self.args.text { self.print_map(run) } else { self.print_row(run.steps() == 0) };
        self.handle_closed_pipe(printed)
    }

    /// Ignores a closed pipe if there are files to write, so that the run continues.
    fn handle_closed_pipe(&mut self, printed: io::Result<()>) -> Result {
        match printed.map_err(Error::from) {
            Err(Error::PipeClosed) if self.args.files().next().is_some() => {
                self.stdout = None;
                Ok(())
            }
            printed => printed,
        }
    }

    fn print_row(&mut self, with_header: bool) -> io::Result<()> {
        let Some(out) = &mut self.stdout else { return Ok(()) };
        if with_header {
            let names = self.columns.iter().map(|(column, width)| format!("{:>width$}", column.name));
            writeln!(out, "{}", names.collect::<Vec<_>>().join("  "))?;
        }
        let cells =
            self.row.iter().zip(&self.columns).map(|(value, (_, width))| format!("{:>width$}", format_value(value)));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  "))?;
        if self.is_terminal { out.flush() } else { Ok(()) }
    }

    /// The caption starts with `# `, so that the printed map can be read back as an input map.
    fn print_map(&mut self, run: &Run) -> io::Result<()> {
        let Some(out) = &mut self.stdout else { return Ok(()) };
        let counts = self.columns.iter().zip(&self.row).filter(|((column, _), _)| column.kind == ColumnType::Int);
        let caption: Vec<_> = counts.map(|((column, _), value)| format!("{} {value}", column.name)).collect();
        writeln!(out, "# {}", caption.join(", "))?;
        // A Windows console prints colour codes as text until it is told to interpret them.
        let colored = self.is_terminal
            && !anstyle_query::no_color()
            && anstyle_query::windows::enable_ansi_colors() != Some(false);
        write_text(&mut *out, run.grid().view(), self.scenario.schema(), colored)?;
        writeln!(out)?;
        out.flush()
    }

    pub fn finish(mut self, run: &Run, ending: &str) -> Result {
        let flushed = self.stdout.as_mut().map_or(Ok(()), Write::flush);
        self.handle_closed_pipe(flushed)?;
        if let Some((path, csv)) = self.csv {
            csv.finish().and_then(OutputFile::finish).map_err(|error| file_error(path, &error))?;
        }
        if let Some((path, gif)) = self.gif {
            gif.finish().and_then(OutputFile::finish).map_err(|error| file_error(path, &error))?;
        }
        if let Some((path, mut file)) = self.png {
            let drawn =
                write_png(&mut file, run.grid().view(), self.scenario.schema(), self.args.style, self.args.scale);
            drawn.and_then(|()| file.finish()).map_err(|error| file_error(path, &error))?;
        }
        if self.stdout.is_some() {
            say(ending);
        }
        Ok(())
    }
}

fn format_value(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Real(real) => format!("{real:.4}"),
        _ => value.to_string(),
    }
}
