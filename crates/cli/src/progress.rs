//! Shows progress as a bar in a terminal, and elsewhere as a plain line every ten seconds.

use std::{
    io::{self, IsTerminal},
    mem::{self, discriminant},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use epigrid_runner::{Progress, Runner, Stage};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::print::{grouped, say, with_si_prefix};

const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// Shows a runner's progress until it is dropped.
pub struct ProgressDisplay(ProgressBar);

/// Timing of the current stage, from which the speed and the remaining time are estimated.
struct StageTiming {
    stage: Stage,
    started: Instant,
    done_at_start: u64,
    last_line_at: Instant,
}

impl ProgressDisplay {
    pub fn attach(runner: Runner) -> (Runner, Self) {
        let style = ProgressStyle::with_template("{prefix} {wide_bar:.cyan/dim} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style.progress_chars("━╸─"));
        let (observer_bar, timing) = (bar.clone(), Mutex::new(None::<StageTiming>));
        let observer = move |progress: Progress| {
            let (mut timing, now) = (timing.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
            timing.take_if(|timing| discriminant(&timing.stage) != discriminant(&progress.stage));
            let timing = timing.get_or_insert(StageTiming {
                stage: progress.stage,
                started: now,
                done_at_start: progress.done,
                last_line_at: now,
            });
            let is_new_generation = mem::replace(&mut timing.stage, progress.stage) != progress.stage;
            if io::stderr().is_terminal() && !observer_bar.is_hidden() {
                observer_bar.update(|state| {
                    state.set_len(progress.total);
                    state.set_pos(progress.done);
                });
                observer_bar.set_prefix(progress.stage.to_string());
                observer_bar.set_message(describe(progress, timing));
            } else if is_new_generation || now - timing.last_line_at >= LINE_INTERVAL {
                timing.last_line_at = now;
                say(format_args!("{}: {}", progress.stage, describe(progress, timing)));
            }
        };
        (runner.observe(observer), Self(bar))
    }
}

fn describe(progress: Progress, timing: &StageTiming) -> String {
    let (seconds, new) = (timing.started.elapsed().as_secs_f64(), progress.done.saturating_sub(timing.done_at_start));
    let mut text = format!("{} of {} runs", grouped(progress.done), grouped(progress.total));
    if seconds > 0.2 && progress.cell_steps > 0 {
        text += &format!(", {} cell-steps/s", with_si_prefix(progress.cell_steps as f64 / seconds));
    }
    let seconds_left = seconds * progress.total.saturating_sub(progress.done) as f64 / new as f64;
    if let (true, Ok(left)) = (seconds > 1.0, Duration::try_from_secs_f64(seconds_left)) {
        text += &format!(", {:#} left", HumanDuration(left));
    }
    text
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
