//! A progress bar in a terminal, and a plain line now and then elsewhere.

use std::{
    io::{self, IsTerminal},
    mem::{self, discriminant},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use epigrid_runner::{Progress, Runner, Stage};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::print::{grouped, say, scaled};

const LINE_EVERY: Duration = Duration::from_secs(10);

/// Shows a runner's progress until it is dropped.
pub struct Meter(ProgressBar);

/// When the current stage began, how many runs were through it by then, and when the last line was printed.
struct Clock {
    stage: Stage,
    started: Instant,
    done_before: u64,
    last_line: Instant,
}

impl Meter {
    pub fn attach(runner: Runner) -> (Runner, Self) {
        let style = ProgressStyle::with_template("{prefix} {wide_bar:.cyan/dim} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::no_length().with_style(style.progress_chars("━╸─"));
        let (shown, clock) = (bar.clone(), Mutex::new(None::<Clock>));
        let observer = move |progress: Progress| {
            let (mut clock, now) = (clock.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
            clock.take_if(|clock| discriminant(&clock.stage) != discriminant(&progress.stage));
            let clock = clock.get_or_insert(Clock {
                stage: progress.stage,
                started: now,
                done_before: progress.done,
                last_line: now,
            });
            let is_new_generation = mem::replace(&mut clock.stage, progress.stage) != progress.stage;
            if io::stderr().is_terminal() && !shown.is_hidden() {
                shown.update(|state| {
                    state.set_len(progress.total);
                    state.set_pos(progress.done);
                });
                shown.set_prefix(progress.stage.to_string());
                shown.set_message(describe(progress, clock));
            } else if is_new_generation || now - clock.last_line >= LINE_EVERY {
                clock.last_line = now;
                say(format_args!("{}: {}", progress.stage, describe(progress, clock)));
            }
        };
        (runner.observe(observer), Self(bar))
    }
}

fn describe(progress: Progress, clock: &Clock) -> String {
    let (seconds, new) = (clock.started.elapsed().as_secs_f64(), progress.done.saturating_sub(clock.done_before));
    let mut text = format!("{} of {} runs", grouped(progress.done), grouped(progress.total));
    if seconds > 0.2 && progress.cell_steps > 0 {
        text += &format!(", {} cell-steps/s", scaled(progress.cell_steps as f64 / seconds));
    }
    if let (true, Ok(left)) = (
        seconds > 1.0,
        Duration::try_from_secs_f64(seconds * progress.total.saturating_sub(progress.done) as f64 / new as f64),
    ) {
        text += &format!(", {:#} left", HumanDuration(left));
    }
    text
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
