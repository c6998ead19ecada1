//! Long work on a thread of its own, while the caller waits without the GIL and looks out for Ctrl-C.

use std::{
    panic,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use pyo3::prelude::*;

/// How long Ctrl-C may go unnoticed.
pub const GLANCE: Duration = Duration::from_millis(50);

pub struct Background<T> {
    thread: JoinHandle<T>,
    /// Nothing is sent. It hangs up when the work ends.
    ended: Receiver<()>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> PyResult<Self> {
        let (working, ended) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let _working = working;
            work()
        })?;
        Ok(Self { thread, ended })
    }

    /// Waits for the end, calling `meanwhile` at each glance. It fails early if that or a signal handler does.
    pub fn wait(&mut self, py: Python<'_>, mut meanwhile: impl FnMut() -> PyResult<()>) -> PyResult<()> {
        loop {
            let ended = &mut self.ended;
            let has_ended = py.detach(move || ended.recv_timeout(GLANCE) == Err(RecvTimeoutError::Disconnected));
            py.check_signals()?;
            meanwhile()?;
            if has_ended {
                return Ok(());
            }
        }
    }

    /// The outcome of work that has ended.
    pub fn finish(self, py: Python<'_>) -> T {
        py.detach(|| self.thread.join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// Does work that changes nothing. After Ctrl-C it is left to end by itself.
pub fn interruptibly<T: Send + 'static>(py: Python<'_>, work: impl FnOnce() -> T + Send + 'static) -> PyResult<T> {
    let mut background = Background::start(work)?;
    background.wait(py, || Ok(()))?;
    Ok(background.finish(py))
}
