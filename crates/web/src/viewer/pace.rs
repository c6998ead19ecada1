//! When the steps of a run that is playing are due.

use std::time::{Duration, Instant};

/// Steps that are later than this are not made up for.
const MOST_LAG: Duration = Duration::from_millis(50);
const LEAST_STEPS_A_SECOND: f64 = 0.1;

#[derive(Default)]
pub struct Pace {
    /// Zero for as fast as it goes.
    interval: Duration,
    /// When the next step is due, unless the run is paused.
    due: Option<Instant>,
}

impl Pace {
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
        let seconds = steps_a_second.map_or(0.0, |speed| speed.max(LEAST_STEPS_A_SECOND).recip());
        self.interval = Duration::from_secs_f64(seconds);
        self.due = self.due.map(|due| due.min(Instant::now() + self.interval));
    }

    /// Whether a step is due at `now`. If so, it counts as made.
    pub fn take_step(&mut self, now: Instant) -> bool {
        let Some(due) = self.due.filter(|&due| due <= now) else { return false };
        self.due = Some(if now - due > MOST_LAG { now } else { due } + self.interval);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_keep_to_the_speed_and_a_stall_is_not_made_up_for() {
        let mut pace = Pace::default();
        pace.set_speed(Some(200.0));
        pace.play();
        let start = pace.due().unwrap();
        let mut steps_at = |millis| (0..).take_while(|_| pace.take_step(start + Duration::from_millis(millis))).count();
        assert_eq!((0..=1000).step_by(20).map(&mut steps_at).sum::<usize>(), 201);
        assert_eq!(steps_at(9000), 1);
    }
}
