//! Limits the number of open tabs and the memory that they use together.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use epigrid_runner::{Bytes, Resources};

const MAX_TABS: usize = 16;

pub struct MemoryBudget {
    resources: Resources,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    tabs: usize,
    bytes: u64,
}

/// The memory reserved for one tab. Dropping the reservation frees the memory and the tab's slot.
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    bytes: u64,
}

impl MemoryBudget {
    pub fn new(resources: Resources) -> Arc<Self> {
        Arc::new(Self { resources, usage: Mutex::default() })
    }

    /// Returns an empty reservation for a new tab, or an error if too many tabs are open.
    pub fn admit(self: &Arc<Self>) -> Result<Reservation, String> {
        let mut usage = self.usage();
        if usage.tabs == MAX_TABS {
            return Err(format!("The viewer serves at most {MAX_TABS} tabs. Close one, and reload this one."));
        }
        usage.tabs += 1;
        Ok(Reservation { budget: self.clone(), bytes: 0 })
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reservation {
    pub fn size(&self) -> Bytes {
        Bytes(self.bytes)
    }

    /// Changes the reserved size. Fails and keeps the old size if the other tabs leave too little memory.
    pub fn resize(&mut self, wanted: Bytes) -> Result<(), String> {
        let (mut usage, mut left) = (self.budget.usage(), self.budget.resources);
        let others = usage.bytes - self.bytes;
        left.memory.0 -= others;
        left.runs_at_once(wanted).map_err(|refusal| match others {
            0 => refusal.to_string(),
            _ => format!("{refusal}, as other tabs hold {}", Bytes(others)),
        })?;
        (usage.bytes, self.bytes) = (others + wanted.0, wanted.0);
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut usage = self.budget.usage();
        usage.tabs -= 1;
        usage.bytes -= self.bytes;
    }
}
