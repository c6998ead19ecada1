//! Handles Ctrl-C (SIGINT), SIGTERM and SIGXFSZ.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use signal_hook::{consts, flag};

use crate::error::{Error, INTERRUPTED, Result};

/// A signal ends the process at once until [`Self::defer`] is called. After that, only a second Ctrl-C does.
pub struct Signals {
    exit_immediately: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
}

impl Signals {
    pub fn install() -> Result<Self> {
        let signals = Self { exit_immediately: Arc::new(true.into()), received: Arc::default() };
        let register = || {
            for signal in [consts::SIGINT, consts::SIGTERM] {
                flag::register_conditional_shutdown(signal, INTERRUPTED.into(), signals.exit_immediately.clone())?;
                flag::register(signal, signals.received.clone())?;
            }
            // With SIGXFSZ caught, exceeding the file size limit fails the write instead of killing the process.
            #[cfg(unix)]
            flag::register(consts::SIGXFSZ, Arc::default())?;
            flag::register(consts::SIGINT, signals.exit_immediately.clone())
        };
        register().map_err(|error| Error::Failed(format!("cannot catch signals: {error}")))?;
        Ok(signals)
    }

    /// Makes a signal only set the returned flag, so that the caller can save its work before it exits.
    pub fn defer(&self) -> Arc<AtomicBool> {
        self.exit_immediately.store(false, Ordering::SeqCst);
        self.received.clone()
    }
}
