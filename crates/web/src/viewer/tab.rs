//! The state of one browser tab: handles its requests, and decides when to step and when to send a frame.
//! Nothing here blocks; `socket` does the waiting.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_core::{Backend, ParamError, Seed};
use epigrid_experiment::internal::EditablePoint;
use epigrid_picture::{Style, StyleError};
use epigrid_runner::Bytes;
use rayon::ThreadPool;
use serde_json::json;

use super::{
    form,
    live_run::{LiveRun, Settings},
    memory_budget::{MemoryBudget, Reservation},
    protocol::{Reply, Request},
    step_timer::StepTimer,
    window::Window,
};

/// How long a tab keeps stepping before it checks for requests.
const TIME_SLICE: Duration = Duration::from_millis(4);

/// The state that all tabs share.
pub struct Shared {
    /// The title and settings of each model or experiment that a tab can choose.
    pub menu: Vec<(String, EditablePoint)>,
    /// The menu entry that a new tab shows.
    pub first: usize,
    pub backend: Backend,
    pub pool: ThreadPool,
    pub budget: Arc<MemoryBudget>,
}

pub struct Tab {
    shared: Arc<Shared>,
    entry: usize,
    /// `None` if the entry's own values were refused. Declared before `reservation`, so that it is dropped first.
    run: Option<LiveRun>,
    reservation: Reservation,
    /// Whether the form holds values that the run does not have, because one of them was refused.
    is_form_refused: bool,
    timer: StepTimer,
    window: Window,
    /// Whether the page has drawn the last frame.
    is_ready: bool,
    /// When the next frame may be sent, if there is anything new to show.
    frame_due: Option<Instant>,
    /// Stepping triggers no frame before this time, so that painting takes at most half of the time.
    earliest_frame: Instant,
}

impl Tab {
    pub fn new(shared: Arc<Shared>) -> Result<Self, String> {
        Ok(Self {
            reservation: shared.budget.admit()?,
            entry: shared.first,
            shared,
            run: None,
            is_form_refused: false,
            timer: StepTimer::default(),
            window: Window::default(),
            is_ready: true,
            frame_due: None,
            earliest_frame: Instant::now(),
        })
    }

    /// When the next step or frame is due, if any.
    pub fn due(&self) -> Option<Instant> {
        [self.timer.due(), self.frame_due.filter(|_| self.is_ready)].into_iter().flatten().min()
    }

    /// Handles a request. Without one, it makes the steps and the frame that are due.
    pub fn work(&mut self, request: Option<Request>) -> Vec<Reply> {
        let mut replies = Vec::new();
        match request {
            // Send no frame yet, because a queued request may ask for a different window.
            Some(Request::Ready) => self.is_ready = true,
            Some(request) => {
                self.handle(request, &mut replies);
                self.frame_due = Some(Instant::now());
                replies.extend(self.frame());
            }
            None => replies.extend(self.frame().or_else(|| {
                self.make_due_steps();
                self.frame()
            })),
        }
        replies
    }

    /// The next frame, if one is due and the page is ready for it.
    fn frame(&mut self) -> Option<Reply> {
        if self.run.as_ref().is_none_or(LiveRun::has_ended) {
            self.timer.pause();
        }
        let started = Instant::now();
        self.frame_due.take_if(|due| self.is_ready && *due <= started)?;
        let frame = self.run.as_mut()?.frame(self.window, self.timer.due().is_some());
        (self.is_ready, self.earliest_frame) = (false, Instant::now() + started.elapsed());
        Some(frame)
    }

    fn make_due_steps(&mut self) {
        let (Some(run), started) = (&mut self.run, Instant::now()) else { return };
        let mut now = started;
        while now - started < TIME_SLICE && !run.has_ended() && self.timer.take_step(now) {
            run.step();
            self.frame_due.get_or_insert(self.earliest_frame);
            now = Instant::now();
        }
    }

    fn handle(&mut self, request: Request, replies: &mut Vec<Reply>) {
        match (request, &mut self.run) {
            (Request::Choose { entry, changes, run_seed }, _) if entry < self.shared.menu.len() => {
                self.choose(entry, changes, run_seed.map(Seed), replies);
            }
            (Request::Configure { values }, _) => self.configure(&values, None, replies),
            (Request::Start, run) => {
                if run.as_ref().is_some_and(LiveRun::has_ended) {
                    self.cancel();
                }
                self.timer.play();
            }
            (Request::Pause, _) => self.timer.pause(),
            (Request::Step, Some(run)) => {
                self.timer.pause();
                run.step();
            }
            (Request::Cancel, _) => self.cancel(),
            (Request::Speed { steps_a_second }, _) => self.timer.set_speed(steps_a_second),
            (Request::Infect { centers, radius }, Some(run)) => {
                replies.push(Reply::new("infected", json!({ "people": run.infect(&centers, radius) }), &[]));
            }
            (Request::Look { window }, _) => self.window = window,
            (Request::SavePicture { style }, _) => {
                replies.push(self.picture(&style).unwrap_or_else(|why| Reply::notice(&format!("No picture: {why}."))));
            }
            (Request::SaveExperiment, Some(run)) if !self.is_form_refused => {
                let name = format!("{}.toml", run.settings.experiment.schema().name);
                replies.push(Reply::new("file", json!({ "name": name }), run.file().as_bytes()));
            }
            (Request::SaveExperiment, _) => replies.push(Reply::notice("Not saved. Correct the settings first.")),
            _ => {}
        }
    }

    fn choose(
        &mut self,
        entry: usize,
        changes: BTreeMap<String, String>,
        seed: Option<Seed>,
        replies: &mut Vec<Reply>,
    ) {
        (self.entry, self.run) = (entry, None);
        _ = self.reservation.resize(Bytes(0));
        let editable = &self.shared.menu[entry].1;
        let (mut values, seed) = (editable.given().clone(), seed.or(editable.run_seed.filter(|_| changes.is_empty())));
        let (known, unknown): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(name, _)| editable.keys().iter().any(|key| key.name == *name));
        values.extend(known);
        values.retain(|_, value| !value.is_empty());
        replies.push(form::describe(&self.shared.menu, entry, &values));
        let ignored = unknown.first().map(|(name, _)| format!("There is no setting {name}, so it was left out."));
        replies.extend(ignored.as_deref().map(Reply::notice));
        self.configure(&values, seed, replies);
    }

    fn configure(&mut self, values: &BTreeMap<String, String>, seed: Option<Seed>, replies: &mut Vec<Reply>) {
        let was_under_way = self.run.as_ref().is_some_and(|run| !run.is_untouched());
        let accepted = Settings::load(&self.shared.menu[self.entry].1, values).and_then(|settings| {
            let reply = form::accepted(&settings, values);
            self.apply_settings(settings, seed).map(|()| reply).map_err(|fault| vec![fault])
        });
        self.is_form_refused = accepted.is_err();
        replies.push(accepted.unwrap_or_else(|faults| form::refused(&faults)));
        if was_under_way && self.run.as_ref().is_some_and(LiveRun::is_untouched) {
            replies.push(Reply::notice("Back at round 0, because that setting cannot change during a run."));
        }
    }

    /// Continues the run with new settings if possible, and otherwise restarts it. An error leaves the run unchanged.
    fn apply_settings(&mut self, settings: Settings, seed: Option<Seed>) -> Result<(), ParamError> {
        let (needed, held) = (settings.memory(self.shared.backend), self.reservation.size());
        let mut reserve = |bytes| self.reservation.resize(bytes).map_err(|why| ParamError::new(&["width"], why));
        match &mut self.run {
            Some(run) if run.can_continue_with(&settings) => {
                reserve(needed.max(held)).and_then(|()| run.continue_with(settings))
            }
            _ => reserve(needed).map(|()| self.restart(settings, seed)),
        }
    }

    fn cancel(&mut self) {
        self.timer.pause();
        if let Some(run) = self.run.as_ref().filter(|run| !run.is_untouched()) {
            self.restart(run.settings.clone(), None);
        }
    }

    fn restart(&mut self, settings: Settings, seed: Option<Seed>) {
        let seed = seed.or_else(|| self.run.as_ref()?.seed_for(&settings));
        // Drop the old run first, because the reservation covers only one.
        if self.run.take().is_none_or(|old| old.settings.size() != settings.size()) {
            self.window = Window::default();
        }
        self.timer.pause();
        self.run = Some(LiveRun::new(settings, seed, self.shared.backend));
    }

    fn picture(&mut self, style: &str) -> Result<Reply, String> {
        let style: Style = style.parse().map_err(|error: StyleError| error.to_string())?;
        let (run, held) = (self.run.as_ref().ok_or("there is no run")?, self.reservation.size());
        self.reservation.resize(Bytes(held.0.saturating_add(run.settings.size().cells())))?;
        let png = run.png(style);
        self.reservation.resize(held)?;
        let (name, png) = png.map_err(|error| error.to_string())?;
        Ok(Reply::new("file", json!({ "name": name }), &png))
    }
}
