//! Detects equilibrium: the number of active cases stays within 5 % of its mean over a sliding window of steps.

const WINDOW: usize = 20;
/// The range within the window may be at most the mean divided by this number.
const MEAN_OVER_RANGE: u64 = 20;

#[derive(Clone, Default)]
pub(super) struct Equilibrium {
    recent: [u64; WINDOW],
    sum: u64,
    /// The first step of the current period of equilibrium.
    pub since: Option<u64>,
}

impl Equilibrium {
    pub fn observe(&mut self, step: u64, active: u64, died_out: bool) {
        let slot = (step % WINDOW as u64) as usize;
        self.sum = self.sum - std::mem::replace(&mut self.recent[slot], active) + active;
        let allows = |range: u64| range * MEAN_OVER_RANGE * WINDOW as u64 <= self.sum;
        let range = || self.recent.iter().max().unwrap_or(&0) - self.recent.iter().min().unwrap_or(&0);
        // Comparing the two ends of the window first nearly always avoids scanning all of it.
        let oldest = self.recent[(slot + 1) % WINDOW];
        let steady = step + 1 >= WINDOW as u64 && allows(active.abs_diff(oldest)) && allows(range());
        self.since = (died_out || steady).then(|| self.since.unwrap_or(step));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn since(series: impl IntoIterator<Item = u64>) -> Option<u64> {
        let mut equilibrium = Equilibrium::default();
        (0..).zip(series).for_each(|(step, active)| equilibrium.observe(step, active, false));
        equilibrium.since
    }

    #[test]
    fn it_takes_twenty_steps_within_five_percent() {
        assert_eq!(since([7; 19]), None);
        assert_eq!(since([7; 40]), Some(19));
        assert_eq!(since([195, 205].repeat(10)), Some(19));
        assert_eq!(since([194, 205].repeat(10)), None);
    }

    #[test]
    fn a_spike_ends_the_equilibrium_until_it_leaves_the_window() {
        let series = |len| (0..len).map(|step| if step == 30 { 200 } else { 100 });
        assert_eq!(since(series(50)), None);
        assert_eq!(since(series(60)), Some(50));
    }
}
