//! Ctrl-C and its kin.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use signal_hook::{consts, flag};

use crate::error::{Error, INTERRUPTED, Result};

/// A signal ends the process at once, until there is work to put in order first. Then it takes a second Ctrl-C.
pub struct Signals {
    ends_at_once: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let signals = Self { ends_at_once: Arc::new(true.into()), received: Arc::default() };
        let register = || {
            for signal in [consts::SIGINT, consts::SIGTERM] {
                flag::register_conditional_shutdown(signal, INTERRUPTED.into(), signals.ends_at_once.clone())?;
                flag::register(signal, signals.received.clone())?;
            }
            // Caught, a limit on the size of files is an error like a full disk, and not the end of the process.
            #[cfg(unix)]
            flag::register(consts::SIGXFSZ, Arc::default())?;
            flag::register(consts::SIGINT, signals.ends_at_once.clone())
        };
        register().map_err(|error| Error::Failed(format!("cannot catch signals: {error}")))?;
        Ok(signals)
    }

    /// From now on a signal only sets the flag that this returns.
    pub fn defer(&self) -> Arc<AtomicBool> {
        self.ends_at_once.store(false, Ordering::SeqCst);
        self.received.clone()
    }
}
