//! How many tabs there may be, and the memory that they share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use epigrid_runner::{Bytes, Resources};

const MOST_TABS: usize = 16;

pub struct Budget {
    resources: Resources,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    tabs: usize,
    bytes: u64,
}

/// One tab's part, which it gives back when it is dropped.
pub struct Share {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Budget {
    pub fn new(resources: Resources) -> Arc<Self> {
        Arc::new(Self { resources, taken: Mutex::default() })
    }

    /// A share of no memory yet, unless there are too many tabs.
    pub fn admit(self: &Arc<Self>) -> Result<Share, String> {
        let mut taken = self.taken();
        if taken.tabs == MOST_TABS {
            return Err(format!("The viewer serves at most {MOST_TABS} tabs. Close one, and reload this one."));
        }
        taken.tabs += 1;
        Ok(Share { budget: self.clone(), bytes: 0 })
    }

    fn taken(&self) -> MutexGuard<'_, Taken> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Share {
    pub fn size(&self) -> Bytes {
        Bytes(self.bytes)
    }

    /// Takes another size, or keeps the old one if the other tabs leave too little.
    pub fn resize(&mut self, wanted: Bytes) -> Result<(), String> {
        let (mut taken, mut left) = (self.budget.taken(), self.budget.resources);
        let others = taken.bytes - self.bytes;
        left.memory.0 -= others;
        left.runs_at_once(wanted).map_err(|refusal| match others {
            0 => refusal.to_string(),
            _ => format!("{refusal}, as other tabs hold {}", Bytes(others)),
        })?;
        (taken.bytes, self.bytes) = (others + wanted.0, wanted.0);
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut taken = self.budget.taken();
        taken.tabs -= 1;
        taken.bytes -= self.bytes;
    }
}
