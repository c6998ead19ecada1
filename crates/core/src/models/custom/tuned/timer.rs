//! Who has been in a state for a rule's `after`, without an age for each cell.
//!
//! Those who enter in one step come of age together, so they wait as a cohort in a queue and cost nothing meanwhile.
//! One who leaves early is only marked, and is dropped when the cohort comes up or when they enter the state again. A
//! cell is therefore in the queue at most once, and no `after` can make it longer than the band has cells.

use std::collections::VecDeque;

use crate::lattice::{Layout, Plane, Word, count_cells};

struct Cohort {
    /// The first step in which it tries the rule.
    due: u64,
    words: usize,
}

pub struct Timer {
    after: u64,
    queue: VecDeque<Word>,
    cohorts: VecDeque<Cohort>,
    /// Those in the queue who have left the state.
    gone: Plane,
    gone_cells: u64,
    /// Those who have waited long enough and are still in the state.
    pub ripe: Plane,
    pub ripe_cells: u64,
}

impl Timer {
    pub fn new(layout: &Layout, after: u64) -> Self {
        let (gone, ripe) = (Plane::empty(layout), Plane::empty(layout));
        Self { after, queue: VecDeque::new(), cohorts: VecDeque::new(), gone, gone_cells: 0, ripe, ripe_cells: 0 }
    }

    pub fn clear(&mut self) {
        self.queue.clear();
        self.cohorts.clear();
        for (plane, cells) in [(&mut self.gone, &mut self.gone_cells), (&mut self.ripe, &mut self.ripe_cells)] {
            if std::mem::take(cells) > 0 {
                plane.clear();
            }
        }
    }

    #[inline(always)]
    pub fn enter(&mut self, step: u64, words: &[Word]) {
        if self.gone_cells > 0 && words.iter().any(|&word| self.gone.has_any(word)) {
            self.drop_gone();
        }
        if self.queue.capacity() - self.queue.len() < words.len() {
            // Queues are most of a large run's memory, too much to double.
            self.queue.reserve_exact(words.len() + self.queue.len() / 4);
        }
        self.queue.extend(words);
        self.cohorts.push_back(Cohort { due: step + self.after, words: words.len() });
    }

    /// Notes that cells which are waiting or ripe have left the state.
    #[inline(always)]
    pub fn leave(&mut self, words: &[Word]) {
        for &word in words {
            let ripe = self.ripe.remove(word).cells;
            self.gone.flip(&[Word { cells: word.cells ^ ripe, ..word }]);
            self.ripe_cells -= u64::from(ripe.count_ones());
            self.gone_cells += u64::from((word.cells ^ ripe).count_ones());
        }
    }

    /// Appends those whose wait ends in this step to `due`, and forgets them.
    #[inline(always)]
    pub fn take_due(&mut self, step: u64, due: &mut Vec<Word>) {
        while let Some(cohort) = self.cohorts.pop_front_if(|cohort| cohort.due <= step) {
            if self.gone_cells == 0 {
                let (front, back) = self.queue.as_slices();
                let split = front.len().min(cohort.words);
                due.extend_from_slice(&front[..split]);
                due.extend_from_slice(&back[..cohort.words - split]);
                self.queue.drain(..cohort.words);
                continue;
            }
            for word in self.queue.drain(..cohort.words) {
                let gone = self.gone.remove(word).cells;
                self.gone_cells -= u64::from(gone.count_ones());
                due.extend((gone != word.cells).then_some(Word { cells: word.cells ^ gone, ..word }));
            }
        }
    }

    /// Keeps cells that were due, for a rule that may not take them at once.
    #[inline(always)]
    pub fn ripen(&mut self, due: &[Word]) {
        self.ripe.flip(due);
        self.ripe_cells += count_cells(due);
    }

    fn drop_gone(&mut self) {
        let (queue, gone) = (self.queue.make_contiguous(), self.gone.words());
        let (mut read, mut kept) = (0, 0);
        self.cohorts.retain_mut(|cohort| {
            let start = kept;
            for at in read..read + cohort.words {
                let Word { place, cells } = queue[at];
                let cells = cells & !gone[place as usize];
                queue[kept] = Word { place, cells };
                kept += usize::from(cells != 0);
            }
            (read, cohort.words) = (read + cohort.words, kept - start);
            cohort.words > 0
        });
        self.queue.truncate(kept);
        self.gone.clear();
        self.gone_cells = 0;
    }
}
