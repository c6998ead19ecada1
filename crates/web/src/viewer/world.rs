//! The run that a tab shows, and the settings that it follows.

use std::{collections::BTreeMap, io};

use epigrid_core::{Backend, ParamError, Run, Scenario, Size, Value};
use epigrid_experiment::{DesignPoint, Draft, Experiment};
use epigrid_picture::{Style, write_png};
use epigrid_runner::Bytes;
use serde_json::json;

use super::{
    curves::{Curves, Row},
    protocol::Reply,
    window::{MOST_PIXELS, TILE_CELLS, Window},
};

const MOST_DABS: usize = 64;
const LARGEST_RADIUS: f64 = 64.0;

/// A form that has been accepted.
#[derive(Clone)]
pub struct Settings {
    pub experiment: Experiment,
    pub point: DesignPoint,
    /// The experiment file that says the same.
    pub file: String,
}

impl Settings {
    pub fn load(draft: &Draft, values: &BTreeMap<String, String>) -> Result<Self, Vec<ParamError>> {
        let (experiment, file) = draft.load(values)?;
        let point = experiment.point(0).map_err(|error| vec![ParamError::new(&[], error.message())])?;
        Ok(Self { experiment, point, file })
    }

    pub fn size(&self) -> Size {
        self.point.scenario().size()
    }

    /// What the run needs, and a frame of it with its copies on the way out.
    pub fn memory(&self, backend: Backend) -> Bytes {
        let frame = (3 * self.size().cells()).min((3 * MOST_PIXELS + TILE_CELLS) as u64);
        Bytes(self.point.scenario().memory(backend, self.experiment.max_steps()).saturating_add(frame))
    }

    /// The values in which `new` differs, if a run can take them all as it goes.
    fn live_changes<'a>(&self, new: &'a Self) -> Option<Vec<(&'a str, &'a Value)>> {
        let frame = |settings: &Self| (settings.experiment.seed(), settings.experiment.max_steps());
        let acts = |scenario: &Scenario| -> Vec<Value> {
            scenario.interventions().iter().flat_map(|intervention| intervention.values.values()).cloned().collect()
        };
        let (before, after) = (self.point.scenario(), new.point.scenario());
        if frame(self) != frame(new) || acts(before) != acts(after) {
            return None;
        }
        let pairs = after.schema().params.iter().zip(after.params().values()).zip(before.params().values());
        let changed = pairs.filter(|((_, new), old)| new != old);
        changed.map(|((param, new), _)| (param.live && *new != Value::Null).then_some((&*param.name, new))).collect()
    }
}

pub struct World {
    pub settings: Settings,
    run: Run,
    curves: Curves,
    /// Whether a click or a changed value has made it another run than the settings give.
    altered: bool,
}

impl World {
    /// The run that `epigrid sim` makes of these settings, at step 0.
    pub fn new(settings: Settings, backend: Backend) -> Self {
        let (point, max_steps) = (&settings.point, settings.experiment.max_steps());
        let run = Run::new(point.scenario(), backend, point.run_seed(0), max_steps);
        let mut world = Self { settings, run, curves: Curves::new(), altered: false };
        world.note_step();
        world
    }

    pub fn has_ended(&self) -> bool {
        self.run.has_ended()
    }

    /// Whether starting over would change nothing.
    pub fn is_fresh(&self) -> bool {
        self.run.steps() == 0 && !self.altered
    }

    /// Whether it can go on under `new` settings. A fresh run does not, as the run seed follows from the values.
    pub fn can_take(&self, new: &Settings) -> bool {
        self.settings.live_changes(new).is_some_and(|changes| changes.is_empty() || !self.is_fresh())
    }

    /// Goes on under settings that it [`can_take`](Self::can_take).
    pub fn take(&mut self, new: Settings) -> Result<(), ParamError> {
        for (name, value) in self.settings.live_changes(&new).unwrap_or_default() {
            self.run.set(name, value.clone())?;
            self.altered = true;
        }
        self.settings = new;
        Ok(())
    }

    pub fn step(&mut self) {
        if self.run.step() {
            self.note_step();
        }
    }

    /// Infects those within `radius` of each centre, and returns how many they were.
    pub fn infect(&mut self, centers: &[(u32, u32)], radius: f64) -> u64 {
        let radius = radius.clamp(0.0, LARGEST_RADIUS);
        let offsets = || -(radius as isize)..=radius as isize;
        let square = offsets().flat_map(|dy| offsets().map(move |dx| (dy, dx)));
        let disc: Vec<_> = square.filter(|(dy, dx)| (dy * dy + dx * dx) as f64 <= radius * radius).collect();
        let cells = centers.iter().take(MOST_DABS).flat_map(|&(y, x)| {
            disc.iter().filter_map(move |&(dy, dx)| {
                (y as usize).checked_add_signed(dy).zip((x as usize).checked_add_signed(dx))
            })
        });
        let infections = self.run.infect_cells(cells);
        self.altered |= infections > 0;
        self.note_step();
        infections
    }

    fn note_step(&mut self) {
        self.curves.note(self.run.steps(), || numbers(|row| self.run.step_row(row)));
    }

    /// All that the page shows of this moment.
    pub fn frame(&mut self, window: Window, playing: bool) -> Reply {
        let (run, size) = (&self.run, self.settings.size());
        let window = window.within(size);
        let picture = window.picture(self.settings.experiment.schema(), |corner, cells| run.paint(corner, cells));
        let phase = match (run.died_out(), run.has_ended(), playing) {
            (true, ..) => "died_out",
            (_, true, _) => "cut_short",
            (.., true) => "playing",
            _ => "paused",
        };
        let about = json!({
            "grid": { "width": size.width, "height": size.height },
            "window": window,
            "step": run.steps(),
            "phase": phase,
            "altered": self.altered,
            "step_row": numbers(|row| run.step_row(row)),
            "run_row": numbers(|row| run.run_row(row)),
            "curves": self.curves.take_news(),
        });
        Reply::new("frame", about, picture.as_slice().unwrap_or_default())
    }

    /// The whole grid as `epigrid sim --png` draws it, and a name for that file. It takes a byte for each cell.
    pub fn png(&self, style: Style) -> io::Result<(String, Vec<u8>)> {
        let (schema, mut png) = (self.settings.experiment.schema(), Vec::new());
        write_png(&mut png, self.run.grid().view(), schema, style, None)?;
        Ok((format!("{}-{}.png", schema.name, self.run.steps()), png))
    }
}

fn numbers(fill: impl FnOnce(&mut Vec<Value>)) -> Row {
    let mut row = Vec::new();
    fill(&mut row);
    row.iter().map(Value::number).collect()
}
