//! The run that a tab shows, and its settings. The user can change parameters and infect people while it runs.

use std::{collections::BTreeMap, io};

use epigrid_core::{Backend, ParamError, Run, Scenario, Seed, Size, Value};
use epigrid_experiment::{DesignPoint, Experiment, internal::EditablePoint};
use epigrid_picture::{Style, write_png};
use epigrid_runner::Bytes;
use serde_json::json;

use super::{
    history::{History, Row},
    protocol::Reply,
    window::{CHUNK_CELLS, MAX_PIXELS, Window},
};

const MAX_BRUSH_CENTERS: usize = 64;
const MAX_BRUSH_RADIUS: f64 = 64.0;

/// The validated values of the form.
#[derive(Clone)]
pub struct Settings {
    pub experiment: Experiment,
    pub point: DesignPoint,
    /// The text of an equivalent experiment file.
    pub file: String,
}

impl Settings {
    pub fn load(editable: &EditablePoint, values: &BTreeMap<String, String>) -> Result<Self, Vec<ParamError>> {
        let (experiment, file) = editable.load(values)?;
        let point = experiment.point(0).map_err(|error| vec![ParamError::new(&[], error.message())])?;
        Ok(Self { experiment, point, file })
    }

    pub fn size(&self) -> Size {
        self.point.scenario().size()
    }

    /// The memory for the run, plus one frame and the copies that are made to send it.
    pub fn memory(&self, backend: Backend) -> Bytes {
        let frame = (3 * self.size().cells()).min((3 * MAX_PIXELS + CHUNK_CELLS) as u64);
        let planes = 1 + u64::from(self.experiment.schema().shade.is_some());
        Bytes(self.point.scenario().memory(backend, self.experiment.max_steps()).saturating_add(planes * frame))
    }

    /// The parameters that differ in `new`, or `None` if any difference requires a restart.
    fn live_changes<'a>(&self, new: &'a Self) -> Option<Vec<(&'a str, &'a Value)>> {
        let intervention_values = |scenario: &Scenario| -> Vec<Value> {
            scenario.interventions().iter().flat_map(|intervention| intervention.values.values()).cloned().collect()
        };
        let (before, after) = (self.point.scenario(), new.point.scenario());
        if self.experiment.seed() != new.experiment.seed() || intervention_values(before) != intervention_values(after)
        {
            return None;
        }
        let pairs = after.schema().params.iter().zip(after.params().values()).zip(before.params().values());
        let changed = pairs.filter(|((_, new), old)| new != old);
        changed.map(|((param, new), _)| param.live.then_some((&*param.name, new))).collect()
    }
}

pub struct LiveRun {
    pub settings: Settings,
    run: Run,
    seed: Seed,
    /// Whether the seed was chosen by the user or has been played. It then stays when a live parameter changes, so that
    /// two values can be compared on one map. Until then it follows the parameters, as in `epigrid sim`.
    keeps_seed: bool,
    history: History,
    /// Whether a click or a changed parameter has made the run differ from what its settings and seed would give.
    altered: bool,
}

impl LiveRun {
    /// A run at step 0. Without a `seed`, it is the one that `epigrid sim` makes of these settings.
    pub fn new(settings: Settings, seed: Option<Seed>, backend: Backend) -> Self {
        let (keeps_seed, seed) = (seed.is_some(), seed.unwrap_or_else(|| settings.point.run_seed(0)));
        let run = Run::new(settings.point.scenario(), backend, seed, settings.experiment.max_steps());
        let mut live_run = Self { settings, run, seed, keeps_seed, history: History::new(), altered: false };
        live_run.record_step();
        live_run
    }

    /// The seed to keep if the run restarts with `new` settings.
    pub fn seed_for(&self, new: &Settings) -> Option<Seed> {
        ((self.keeps_seed || !self.is_untouched()) && self.settings.live_changes(new).is_some()).then_some(self.seed)
    }

    /// The seed, unless it is the one that follows from the settings.
    fn own_seed(&self) -> Option<u64> {
        (self.seed != self.settings.point.run_seed(0)).then_some(self.seed.0)
    }

    /// The settings as an experiment file.
    pub fn file(&self) -> String {
        let comment =
            self.own_seed().map(|seed| format!("\n# For the viewer's run: epigrid sim FILE --run-seed {seed}\n"));
        self.settings.file.clone() + &comment.unwrap_or_default()
    }

    pub fn has_ended(&self) -> bool {
        self.run.has_ended()
    }

    /// Whether a restart would change nothing.
    pub fn is_untouched(&self) -> bool {
        self.run.steps() == 0 && !self.altered
    }

    /// Whether the run can continue with `new` settings. An untouched run restarts instead, as nothing is lost.
    pub fn can_continue_with(&self, new: &Settings) -> bool {
        self.settings.live_changes(new).is_some_and(|changes| changes.is_empty() || !self.is_untouched())
    }

    /// Applies settings for which [`Self::can_continue_with`] is true.
    pub fn continue_with(&mut self, new: Settings) -> Result<(), ParamError> {
        let changes = self.settings.live_changes(&new).unwrap_or_default();
        if !changes.is_empty() {
            self.run.set_all(changes.into_iter().map(|(name, value)| (name, value.clone())))?;
            self.altered = true;
        }
        self.run.set_max_steps(new.experiment.max_steps());
        self.settings = new;
        Ok(())
    }

    pub fn step(&mut self) {
        if self.run.step() {
            self.record_step();
        }
    }

    /// Infects the people within `radius` of each centre, and returns their number.
    pub fn infect(&mut self, centers: &[(u32, u32)], radius: f64) -> u64 {
        let radius = radius.clamp(0.0, MAX_BRUSH_RADIUS);
        let offsets = || -(radius as isize)..=radius as isize;
        let square = offsets().flat_map(|dy| offsets().map(move |dx| (dy, dx)));
        let disc: Vec<_> = square.filter(|(dy, dx)| (dy * dy + dx * dx) as f64 <= radius * radius).collect();
        let cells = centers.iter().take(MAX_BRUSH_CENTERS).flat_map(|&(y, x)| {
            disc.iter().filter_map(move |&(dy, dx)| {
                (y as usize).checked_add_signed(dy).zip((x as usize).checked_add_signed(dx))
            })
        });
        let infections = self.run.infect_cells(cells);
        self.altered |= infections > 0;
        self.record_step();
        infections
    }

    fn record_step(&mut self) {
        self.history.record(self.run.steps(), || numeric_row(|row| self.run.step_row(row)));
    }

    /// The visible cells and the statistics of the current step.
    pub fn frame(&mut self, window: Window, playing: bool) -> Reply {
        let (run, size) = (&self.run, self.settings.size());
        let window = window.clip_to(size);
        let picture = window.picture(self.settings.experiment.schema(), |corner, cells| run.paint(corner, cells));
        let phase = match (run.died_out(), run.has_ended(), playing) {
            (true, ..) => "died_out",
            (_, true, _) => "cut_short",
            (.., true) => "playing",
            _ => "paused",
        };
        let header = json!({
            "grid": { "width": size.width, "height": size.height },
            "window": window,
            "step": run.steps(),
            "phase": phase,
            "failure": run.failure(),
            "altered": self.altered,
            "run_seed": self.own_seed(),
            "can_infect": run.has_susceptibles(),
            "step_row": numeric_row(|row| run.step_row(row)),
            "run_row": numeric_row(|row| run.run_row(row)),
            "curves": self.history.take_update(),
        });
        let mut payload = picture.into_raw_vec_and_offset().0;
        if self.settings.experiment.schema().shade.is_some() {
            payload.extend(window.darkness(|visit| run.for_each_shade(visit)));
        }
        Reply::new("frame", header, &payload)
    }

    /// Returns a file name and the PNG that `epigrid sim --png` would draw. Drawing needs one byte for each cell.
    pub fn png(&self, style: Style) -> io::Result<(String, Vec<u8>)> {
        let (schema, mut png) = (self.settings.experiment.schema(), Vec::new());
        write_png(&mut png, self.run.grid().view(), schema, style, None)?;
        Ok((format!("{}-{}.png", schema.name, self.run.steps()), png))
    }
}

fn numeric_row(fill: impl FnOnce(&mut Vec<Value>)) -> Row {
    let mut row = Vec::new();
    fill(&mut row);
    row.iter().map(Value::number).collect()
}
