//! One thread's loop over batches. It touches no file.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
    sync::{atomic::Ordering, mpsc::SyncSender},
    thread,
    time::{Duration, Instant},
};

use super::{
    Failure,
    backlog::{Entry, Paused},
    queue::{Next, Queue},
    recorder::{Advance, Clock, Recorder, Timer, WorkDone},
};
use crate::plan::Batch;

const IDLE_NAP: Duration = Duration::from_micros(100);
/// In an ascending queue, a worker takes about this much work at a time. The caller may not need what follows a run.
const ASCENDING_SLICE: Duration = Duration::from_millis(1);
/// A persistent run looks endless if at its pace `max_steps` is this far off, and this many times its age.
const FAR_OFF: Duration = Duration::from_secs(10);
const FAR_OFF_IN_AGES: f64 = 30.0;

/// The worker was told to stop, or no one listens any more.
struct Stopped;

pub struct Worker<'a, R: Recorder> {
    queue: &'a Queue<R::Simulation>,
    sender: &'a SyncSender<(R::Records, WorkDone)>,
    recorder: R,
    simulation: Option<R::Simulation>,
    done: WorkDone,
    /// Started when it last handed in.
    timer: Timer<'a>,
}

impl<'a, R: Recorder> Worker<'a, R> {
    pub fn new(
        queue: &'a Queue<R::Simulation>,
        clock: &'a Clock,
        sender: &'a SyncSender<(R::Records, WorkDone)>,
        recorder: R,
    ) -> Self {
        Self { queue, sender, recorder, simulation: None, done: WorkDone::default(), timer: clock.timer() }
    }

    pub fn work(mut self) {
        // A stop that came before the timer started would not make it run out.
        if !self.timer.clock.stopped.load(Ordering::Relaxed) {
            _ = self.take_batches();
            _ = self.hand_in();
        }
    }

    fn take_batches(&mut self) -> Result<(), Stopped> {
        let mut most_runs = if self.queue.is_ascending { 1 } else { u32::MAX };
        loop {
            match self.queue.take(most_runs) {
                Next::Work(entry) if self.queue.is_ascending => {
                    let started = Instant::now();
                    self.work_on(entry)?;
                    self.hand_in()?;
                    let was_quick = started.elapsed() < ASCENDING_SLICE;
                    most_runs = if was_quick { most_runs.saturating_mul(2) } else { most_runs.div_ceil(2) };
                }
                Next::Work(entry) => self.work_on(entry)?,
                Next::Wait => {
                    self.hand_in_if_due()?;
                    if rayon::yield_now() != Some(rayon::Yield::Executed) {
                        thread::sleep(IDLE_NAP);
                    }
                }
                Next::Done => return Ok(()),
            }
        }
    }

    /// Makes runs of a batch until the clock ticks or another worker is idle, and gives the rest back.
    fn work_on(&mut self, Entry { mut batch, paused }: Entry<R::Simulation>) -> Result<(), Stopped> {
        let (timer, started, mut elapsed) = (self.timer, Instant::now(), Duration::ZERO);
        if let Some(paused) = paused {
            let Paused { simulation, elapsed: earlier } = *paused;
            (self.simulation, elapsed) = (Some(simulation), earlier);
        }
        loop {
            let advance = self.advance(batch);
            let is_over = timer.has_ticked();
            self.hand_in_if_due()?;
            match advance {
                Advance::Finished => {
                    batch = batch.split_off(1, self.queue.stride);
                    if batch.is_empty() || is_over || self.queue.is_awaited() {
                        self.queue.give_back(batch);
                        return Ok(());
                    }
                }
                Advance::Unfinished { share, .. } if is_over => {
                    // The other runs must not wait behind this one, which may be long.
                    self.queue.give_back(batch.split_off(1, self.queue.stride));
                    return self.finish_run(batch, elapsed + started.elapsed(), share);
                }
                Advance::Unfinished { .. } => {}
            }
        }
    }

    /// Goes on with a run that has had `earlier` and made `first_share` of its steps, unless it has to give way.
    fn finish_run(&mut self, run: Batch, earlier: Duration, first_share: f64) -> Result<(), Stopped> {
        let started = Instant::now();
        while let Advance::Unfinished { share, is_persistent } = self.advance(run) {
            self.hand_in_if_due()?;
            let (elapsed, pace) =
                (earlier + started.elapsed(), started.elapsed().as_secs_f64() / (share - first_share));
            let is_far_off = pace * (1.0 - share) >= FAR_OFF.max(elapsed.mul_f64(FAR_OFF_IN_AGES)).as_secs_f64();
            if is_persistent && is_far_off && self.queue.preempt(run, elapsed, &mut self.simulation) {
                self.simulation = None;
                break;
            }
        }
        self.hand_in_if_due()
    }

    /// A panic costs its own run, and the simulation that it may have left in any state.
    fn advance(&mut self, batch: Batch) -> Advance {
        match panic::catch_unwind(AssertUnwindSafe(|| self.recorder.advance(&mut self.simulation, batch, self.timer))) {
            Ok(advance) => {
                self.done.runs += u64::from(matches!(advance, Advance::Finished));
                advance
            }
            Err(payload) => {
                self.simulation = None;
                let message = panic_message(payload.as_ref());
                self.done.failures.push(Failure { point: batch.point, replica: batch.start, message });
                Advance::Finished
            }
        }
    }

    /// Hands in at each tick, so that finished runs never wait behind a long one.
    #[inline]
    fn hand_in_if_due(&mut self) -> Result<(), Stopped> {
        if self.timer.has_ticked() || self.recorder.is_full() { self.hand_in() } else { Ok(()) }
    }

    fn hand_in(&mut self) -> Result<(), Stopped> {
        self.timer = self.timer.clock.timer();
        let (records, cell_steps) = self.recorder.take();
        let sent = self.sender.send((records, WorkDone { cell_steps, ..std::mem::take(&mut self.done) }));
        if sent.is_err() || self.timer.clock.stopped.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let message = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    message.unwrap_or("a panic without a message").into()
}
