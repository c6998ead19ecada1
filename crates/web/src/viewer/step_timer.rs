//! Decides when the next step of a playing run is due, so that the run keeps to the chosen speed.

use std::time::{Duration, Instant};

/// A run that falls further behind than this does not try to catch up.
const MAX_LAG: Duration = Duration::from_millis(50);
const MIN_STEPS_PER_SECOND: f64 = 0.1;

#[derive(Default)]
pub struct StepTimer {
    /// The time between steps. Zero means full speed.
    interval: Duration,
    /// When the next step is due, unless the run is paused.
    due: Option<Instant>,
}

impl StepTimer {
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn play(&mut self) {
        self.due.get_or_insert_with(Instant::now);
    }

    pub fn pause(&mut self) {
        self.due = None;
    }

    pub fn set_speed(&mut self, steps_a_second: Option<f64>) {
        let seconds = steps_a_second.map_or(0.0, |speed| speed.max(MIN_STEPS_PER_SECOND).recip());
        self.interval = Duration::from_secs_f64(seconds);
        self.due = self.due.map(|due| due.min(Instant::now() + self.interval));
    }

    /// Whether a step is due at `now`. If so, the timer moves on to the following step.
    pub fn take_step(&mut self, now: Instant) -> bool {
        let Some(due) = self.due.filter(|&due| due <= now) else { return false };
        self.due = Some(if now - due > MAX_LAG { now } else { due } + self.interval);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_keep_to_the_speed_and_do_not_catch_up_after_a_stall() {
        let mut timer = StepTimer::default();
        timer.set_speed(Some(200.0));
        timer.play();
        let start = timer.due().unwrap();
        let mut steps_at =
            |millis| (0..).take_while(|_| timer.take_step(start + Duration::from_millis(millis))).count();
        assert_eq!((0..=1000).step_by(20).map(&mut steps_at).sum::<usize>(), 201);
        assert_eq!(steps_at(9000), 1);
    }
}
