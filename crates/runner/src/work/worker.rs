//! One thread's loop over runs. It touches no file.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
    sync::{atomic::Ordering, mpsc::SyncSender},
    thread,
    time::Duration,
};

use epigrid_core::{Run, Value};
use epigrid_experiment::Point;

use super::{Delivery, Failure, STOP, Shared, queue::Next};
use crate::store::put_step;

/// A series is handed in whenever it has this many steps. Stored folders depend on the number.
const CHUNK_STEPS: u64 = 4096;
const LARGEST_DELIVERY: usize = 256 << 10;
const IDLE_NAP: Duration = Duration::from_micros(100);

/// The worker was told to stop, or no one listens any more.
struct Stopped;

pub struct Worker<'a> {
    shared: &'a Shared,
    sender: &'a SyncSender<Delivery>,
    delivery: Delivery,
    /// The clock when it last handed in.
    tick: u64,
    row: Vec<Value>,
    series: Vec<u8>,
}

/// A point's simulation, kept for its next replica.
struct Loaded {
    number: u32,
    point: Point,
    run: Run,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared, sender: &'a SyncSender<Delivery>) -> Self {
        Self { shared, sender, delivery: Delivery::default(), tick: 0, row: Vec::new(), series: Vec::new() }
    }

    pub fn work(mut self) {
        _ = self.take_spans();
        _ = self.hand_in();
    }

    fn take_spans(&mut self) -> Result<(), Stopped> {
        let (queue, stride, mut loaded) = (&self.shared.queue, self.shared.plan.stride(), None);
        loop {
            match queue.take() {
                Next::Work(span) => {
                    let (started, mut replica) = (self.tick, span.start);
                    while replica < span.end && self.tick == started {
                        self.try_run(&mut loaded, span.point, replica)?;
                        replica += stride;
                        if queue.is_awaited() {
                            break;
                        }
                    }
                    queue.give_back(span, replica);
                }
                Next::Wait => {
                    self.keep_time()?;
                    if rayon::yield_now() != Some(rayon::Yield::Executed) {
                        thread::sleep(IDLE_NAP);
                    }
                }
                Next::Done => return Ok(()),
            }
        }
    }

    /// A panic costs its own run, and the simulation that it may have left in any state.
    fn try_run(&mut self, loaded: &mut Option<Loaded>, point: u32, replica: u32) -> Result<(), Stopped> {
        match panic::catch_unwind(AssertUnwindSafe(|| self.run(loaded, point, replica))) {
            Ok(outcome) => outcome?,
            Err(payload) => {
                *loaded = None;
                self.delivery.failures.push(Failure { point, replica, message: panic_message(payload.as_ref()) });
            }
        }
        self.keep_time()
    }

    fn run(&mut self, loaded: &mut Option<Loaded>, number: u32, replica: u32) -> Result<(), Stopped> {
        let plan = &self.shared.plan;
        // Another point's simulation goes before this one's is made: memory was counted for one.
        loaded.take_if(|loaded| loaded.number != number);
        let run = match loaded {
            Some(Loaded { point, run, .. }) => {
                run.restart(point.run_seed(replica));
                run
            }
            None => {
                let point = plan.point(number).expect("every point was checked before the first run");
                let run = Run::new(
                    point.scenario(),
                    self.shared.backend,
                    point.run_seed(replica),
                    plan.experiment.max_steps(),
                );
                &mut loaded.insert(Loaded { number, point, run }).run
            }
        };

        let every = plan.experiment.series().filter(|series| replica < series.replicas).map(|series| series.every);
        let (cells, mut recorded) = (u128::from(plan.points[number as usize].cells), 0);
        self.series.clear();
        loop {
            if every.is_some_and(|every| run.steps() % every == 0) {
                self.record_step(run);
                recorded += 1;
                if recorded % CHUNK_STEPS == 0 {
                    self.delivery.batch.add_chunk((number, replica), (recorded / CHUNK_STEPS) as u32, &self.series);
                    self.series.clear();
                }
            }
            if !run.step() {
                break;
            }
            self.delivery.cell_steps += cells;
            self.keep_time()?;
        }
        // An odd last step stays out of the chunks, which are then the same under any `max_steps`.
        if every.is_some_and(|every| run.steps() % every != 0) {
            self.record_step(run);
        }
        self.row.clear();
        run.run_row(&mut self.row);
        let chunks = (recorded / CHUNK_STEPS) as u32;
        self.delivery.batch.add_run(
            (number, replica),
            run.steps() as u32,
            run.died_out(),
            &self.row,
            chunks,
            &self.series,
        );
        self.delivery.runs += 1;
        Ok(())
    }

    fn record_step(&mut self, run: &Run) {
        self.row.clear();
        run.step_row(&mut self.row);
        put_step(&mut self.series, run.steps(), &self.row);
    }

    /// Hands in at each tick, so that finished runs never wait behind a long one.
    #[inline]
    fn keep_time(&mut self) -> Result<(), Stopped> {
        match self.shared.clock.load(Ordering::Relaxed) {
            STOP => Err(Stopped),
            tick if tick != self.tick || self.delivery.batch.size() >= LARGEST_DELIVERY => {
                self.tick = tick;
                self.hand_in()
            }
            _ => Ok(()),
        }
    }

    fn hand_in(&mut self) -> Result<(), Stopped> {
        self.sender.send(std::mem::take(&mut self.delivery)).map_err(|_| Stopped)
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let message = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    message.unwrap_or("a panic without a message").into()
}
