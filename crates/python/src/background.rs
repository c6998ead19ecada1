//! Runs long work on a separate thread, while the caller releases the GIL and checks for Ctrl-C.

use std::{
    panic,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use pyo3::prelude::*;

/// How long Ctrl-C may go unnoticed.
pub const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub struct BackgroundTask<T> {
    thread: JoinHandle<T>,
    /// Carries no messages. The channel disconnects when the work ends.
    ended: Receiver<()>,
}

impl<T: Send + 'static> BackgroundTask<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> PyResult<Self> {
        let (sender, ended) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let _sender = sender;
            work()
        })?;
        Ok(Self { thread, ended })
    }

    /// Waits for the work to end, and calls `on_poll` after each check for signals. Returns early if `on_poll` or a
    /// signal handler raises an exception.
    pub fn wait(&mut self, py: Python<'_>, mut on_poll: impl FnMut() -> PyResult<()>) -> PyResult<()> {
        loop {
            let ended = &mut self.ended;
            let has_ended =
                py.detach(move || ended.recv_timeout(SIGNAL_CHECK_INTERVAL) == Err(RecvTimeoutError::Disconnected));
            py.check_signals()?;
            on_poll()?;
            if has_ended {
                return Ok(());
            }
        }
    }

    /// Returns the result of work that has ended.
    pub fn finish(self, py: Python<'_>) -> T {
        py.detach(|| self.thread.join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// Runs work that has no side effects. After Ctrl-C the thread is left to finish in the background.
pub fn run_interruptibly<T: Send + 'static>(py: Python<'_>, work: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    let mut background = BackgroundTask::start(work)?;
    background.wait(py, || Ok(()))?;
    Ok(background.finish(py))
}
