//! A worker: one thread's loop, which takes batches from the queue and sends their records on. It touches no file.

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
    recorder::{Advance, Clock, Recorder, Timer, WorkDone},
    work_queue::{NextWork, WorkQueue},
};
use crate::plan::Batch;

const IDLE_SLEEP: Duration = Duration::from_micros(100);
/// From an ascending queue a worker takes only this much work at a time, since later runs may turn out to be unneeded.
const ASCENDING_SLICE: Duration = Duration::from_millis(1);
/// A persistent run looks endless if, at its current pace, it needs both this long and this many times its running time
/// so far to reach `max_steps`.
const ENDLESS_REMAINING_TIME: Duration = Duration::from_secs(10);
const ENDLESS_REMAINING_RATIO: f64 = 30.0;

/// The worker was told to stop, or the calling thread no longer receives.
struct Stopped;

pub struct Worker<'a, R: Recorder> {
    queue: &'a WorkQueue<R::Simulation>,
    sender: &'a SyncSender<(R::Records, WorkDone)>,
    recorder: R,
    simulation: Option<R::Simulation>,
    done: WorkDone,
    /// Restarted whenever the worker sends its records.
    timer: Timer<'a>,
}

impl<'a, R: Recorder> Worker<'a, R> {
    pub fn new(
        queue: &'a WorkQueue<R::Simulation>,
        clock: &'a Clock,
        sender: &'a SyncSender<(R::Records, WorkDone)>,
        recorder: R,
    ) -> Self {
        Self { queue, sender, recorder, simulation: None, done: WorkDone::default(), timer: clock.timer() }
    }

    pub fn work(mut self) {
        // A stop that came before the timer was started would not make the timer expire.
        if !self.timer.clock.stopped.load(Ordering::Relaxed) {
            _ = self.take_batches();
            _ = self.send_records();
        }
    }

    fn take_batches(&mut self) -> Result<(), Stopped> {
        let mut max_runs = if self.queue.is_ascending { 1 } else { u32::MAX };
        loop {
            match self.queue.take(max_runs) {
                NextWork::Work(entry) if self.queue.is_ascending => {
                    let started = Instant::now();
                    self.run_batch(entry)?;
                    self.send_records()?;
                    let was_quick = started.elapsed() < ASCENDING_SLICE;
                    max_runs = if was_quick { max_runs.saturating_mul(2) } else { max_runs.div_ceil(2) };
                }
                NextWork::Work(entry) => self.run_batch(entry)?,
                NextWork::Wait => {
                    self.send_if_due()?;
                    if rayon::yield_now() != Some(rayon::Yield::Executed) {
                        thread::sleep(IDLE_SLEEP);
                    }
                }
                NextWork::Done => return Ok(()),
            }
        }
    }

    /// Makes runs of a batch until the clock ticks or another worker is idle, and gives the rest back.
    fn run_batch(&mut self, Entry { mut batch, paused }: Entry<R::Simulation>) -> Result<(), Stopped> {
        let (timer, started, mut elapsed) = (self.timer, Instant::now(), Duration::ZERO);
        if let Some(paused) = paused {
            let Paused { simulation, elapsed: earlier } = *paused;
            (self.simulation, elapsed) = (Some(simulation), earlier);
        }
        loop {
            let advance = self.advance(batch);
            let is_over = timer.has_ticked();
            self.send_if_due()?;
            match advance {
                Advance::Finished => {
                    batch = batch.split_off(1, self.queue.stride);
                    if batch.is_empty() || is_over || self.queue.has_idle_worker() {
                        self.queue.give_back(batch);
                        return Ok(());
                    }
                }
                Advance::Unfinished { fraction, .. } if is_over => {
                    // The other runs must not wait behind this one, which may be long.
                    self.queue.give_back(batch.split_off(1, self.queue.stride));
                    return self.finish_run(batch, elapsed + started.elapsed(), fraction);
                }
                Advance::Unfinished { .. } => {}
            }
        }
    }

    /// Continues a long run until it ends or is preempted. So far it took `earlier` for `first_fraction` of
    /// `max_steps`.
    fn finish_run(&mut self, run: Batch, earlier: Duration, first_fraction: f64) -> Result<(), Stopped> {
        let started = Instant::now();
        while let Advance::Unfinished { fraction, is_persistent } = self.advance(run) {
            self.send_if_due()?;
            let (elapsed, pace) =
                (earlier + started.elapsed(), started.elapsed().as_secs_f64() / (fraction - first_fraction));
            let looks_endless = pace * (1.0 - fraction)
                >= ENDLESS_REMAINING_TIME.max(elapsed.mul_f64(ENDLESS_REMAINING_RATIO)).as_secs_f64();
            if is_persistent && looks_endless && self.queue.preempt(run, elapsed, &mut self.simulation) {
                self.simulation = None;
                break;
            }
        }
        self.send_if_due()
    }

    /// Advances the recorder and catches panics. A panic loses its run, and the simulation, whose state is then
    /// unknown.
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

    /// Sends the records at each tick, so that finished runs never wait behind a long one.
    #[inline]
    fn send_if_due(&mut self) -> Result<(), Stopped> {
        if self.timer.has_ticked() || self.recorder.is_full() { self.send_records() } else { Ok(()) }
    }

    fn send_records(&mut self) -> Result<(), Stopped> {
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
