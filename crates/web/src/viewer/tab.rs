//! One tab: what it does with each order, and when it steps and sends a frame. Nothing here waits or queues.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use epigrid_core::ParamError;
use epigrid_picture::{Style, StyleError};
use epigrid_runner::Bytes;
use serde_json::json;

use super::{
    Shared,
    budget::Share,
    form,
    pace::Pace,
    protocol::{Order, Reply},
    window::Window,
    world::{Settings, World},
};

/// How long it goes on stepping before it looks for orders.
const SLICE: Duration = Duration::from_millis(4);

pub struct Tab {
    shared: Arc<Shared>,
    entry: usize,
    /// None if the entry's own values were refused. It goes before `share` does.
    world: Option<World>,
    share: Share,
    pace: Pace,
    window: Window,
    /// Whether the page has drawn the last frame.
    is_ready: bool,
    /// When the next frame may go, if there is anything new to show.
    frame_due: Option<Instant>,
    /// Steps alone cause no frame before this, so that painting takes at most half of the time.
    rested: Instant,
}

impl Tab {
    pub fn new(shared: Arc<Shared>) -> Result<Self, String> {
        Ok(Self {
            share: shared.budget.admit()?,
            entry: shared.first,
            shared,
            world: None,
            pace: Pace::default(),
            window: Window::default(),
            is_ready: true,
            frame_due: None,
            rested: Instant::now(),
        })
    }

    /// When it has something to do without an order.
    pub fn due(&self) -> Option<Instant> {
        [self.pace.due(), self.frame_due.filter(|_| self.is_ready)].into_iter().flatten().min()
    }

    /// Follows an order, or without one does what is due.
    pub fn work(&mut self, order: Option<Order>) -> Vec<Reply> {
        let mut replies = Vec::new();
        match order {
            // A frame waits for the orders behind this one, which may ask for another window.
            Some(Order::Ready) => self.is_ready = true,
            Some(order) => {
                self.follow(order, &mut replies);
                self.frame_due = Some(Instant::now());
                replies.extend(self.frame());
            }
            None => replies.extend(self.frame().or_else(|| {
                self.play();
                self.frame()
            })),
        }
        replies
    }

    /// The next frame, if it is due and welcome.
    fn frame(&mut self) -> Option<Reply> {
        if self.world.as_ref().is_none_or(World::has_ended) {
            self.pace.pause();
        }
        let started = Instant::now();
        self.frame_due.take_if(|due| self.is_ready && *due <= started)?;
        let frame = self.world.as_mut()?.frame(self.window, self.pace.due().is_some());
        (self.is_ready, self.rested) = (false, Instant::now() + started.elapsed());
        Some(frame)
    }

    fn play(&mut self) {
        let (Some(world), started) = (&mut self.world, Instant::now()) else { return };
        let mut now = started;
        while now - started < SLICE && !world.has_ended() && self.pace.take_step(now) {
            world.step();
            self.frame_due.get_or_insert(self.rested);
            now = Instant::now();
        }
    }

    fn follow(&mut self, order: Order, replies: &mut Vec<Reply>) {
        match (order, &mut self.world) {
            (Order::Choose { entry }, _) if entry < self.shared.menu.len() => {
                (self.entry, self.world) = (entry, None);
                _ = self.share.resize(Bytes(0));
                let given = self.shared.menu[entry].1.given().clone();
                replies.extend([form::describe(&self.shared.menu, entry), self.configure(&given)]);
            }
            (Order::Configure { values }, _) => replies.push(self.configure(&values)),
            (Order::Start, world) => {
                if world.as_ref().is_some_and(World::has_ended) {
                    self.cancel();
                }
                self.pace.play();
            }
            (Order::Pause, _) => self.pace.pause(),
            (Order::Step, Some(world)) => {
                self.pace.pause();
                world.step();
            }
            (Order::Cancel, _) => self.cancel(),
            (Order::Speed { steps_a_second }, _) => self.pace.set_speed(steps_a_second),
            (Order::Infect { centers, radius }, Some(world)) => {
                replies.push(Reply::new("infected", json!({ "people": world.infect(&centers, radius) }), &[]));
            }
            (Order::Look { window }, _) => self.window = window,
            (Order::SavePicture { style }, _) => {
                replies.push(self.picture(&style).unwrap_or_else(|why| Reply::notice(&format!("No picture: {why}."))));
            }
            (Order::SaveExperiment, Some(World { settings, .. })) => {
                let name = format!("{}.toml", settings.experiment.schema().name);
                replies.push(Reply::new("file", json!({ "name": name }), settings.file.as_bytes()));
            }
            _ => {}
        }
    }

    fn configure(&mut self, values: &BTreeMap<String, String>) -> Reply {
        let settings = Settings::load(&self.shared.menu[self.entry].1, values);
        let accepted = settings.and_then(|settings| {
            let reply = form::accepted(&settings);
            self.adopt(settings).map(|()| reply).map_err(|fault| vec![fault])
        });
        accepted.unwrap_or_else(|faults| form::refused(&faults))
    }

    /// Lets the run go on under new settings if it can, and otherwise starts over. A refusal leaves it as it was.
    fn adopt(&mut self, settings: Settings) -> Result<(), ParamError> {
        let (needed, held) = (settings.memory(self.shared.backend), self.share.size());
        let mut reserve = |bytes| self.share.resize(bytes).map_err(|why| ParamError::new(&["width"], why));
        match &mut self.world {
            Some(world) if world.can_take(&settings) => reserve(needed.max(held)).and_then(|()| world.take(settings)),
            _ => reserve(needed).map(|()| self.start_over(settings)),
        }
    }

    fn cancel(&mut self) {
        self.pace.pause();
        if let Some(world) = self.world.as_ref().filter(|world| !world.is_fresh()) {
            self.start_over(world.settings.clone());
        }
    }

    fn start_over(&mut self, settings: Settings) {
        // The old run goes first, as the share has room for only one.
        if self.world.take().is_none_or(|old| old.settings.size() != settings.size()) {
            self.window = Window::default();
        }
        self.pace.pause();
        self.world = Some(World::new(settings, self.shared.backend));
    }

    fn picture(&mut self, style: &str) -> Result<Reply, String> {
        let style: Style = style.parse().map_err(|error: StyleError| error.to_string())?;
        let (world, held) = (self.world.as_ref().ok_or("there is no run")?, self.share.size());
        self.share.resize(Bytes(held.0.saturating_add(world.settings.size().cells())))?;
        let png = world.png(style);
        self.share.resize(held)?;
        let (name, png) = png.map_err(|error| error.to_string())?;
        Ok(Reply::new("file", json!({ "name": name }), &png))
    }
}
