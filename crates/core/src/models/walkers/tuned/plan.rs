//! Where the people of one band will stand after the day's moves, worked out without waiting for any other band.
//!
//! A band plays the moves in its own rows and in a halo of rows on either side. The far side of the halo lacks its
//! true surroundings, so some moves there go wrong, and now and then an error is passed on inwards. To catch that,
//! two bands compare the steps that they found for everyone within two rows of their seam. If they differ, both
//! play again with a wider halo. That ends, at the latest when each plays the whole grid.
//!
//! Once every seam agrees, the result is exactly the sequential one. For take the first person whom their own band
//! moved wrongly. Their move depends only on earlier moves within two cells. Those were the band's own, or were found
//! equal to a neighbouring band's own, and being earlier they were right. So this one was right too.

use super::{
    super::rules::{Movement, State},
    Today,
    area::Area,
    band::{Band, Scratch, gather},
    floor::{self, CONTAGIOUS, TAKEN},
    span::Span,
};
use crate::vector::Simd;

/// A move can be swayed by people this many rows away.
const REACH: usize = 2;
/// The halo that a band tries first. It keeps any wider one that it comes to need.
pub const FIRST_HALO: usize = 8;

pub struct Plan {
    halo: usize,
    /// Whether the plan is yet to be made, or to be made again.
    pub is_due: bool,
    /// The cell that each of the band's people goes to.
    pub destinations: Vec<u32>,
    /// The steps taken from the cells near the seam with the band above, and with the one below.
    seams: [Vec<u8>; 2],
}

impl Default for Plan {
    fn default() -> Self {
        Self { halo: FIRST_HALO, is_due: true, destinations: Vec::new(), seams: Default::default() }
    }
}

impl Plan {
    pub fn make(&mut self, today: Today<'_, impl Simd>, band: &Band, bands: &[Band], scratch: &mut Scratch) {
        let (simd, size) = (today.simd, today.rules.size);
        let span = Span::around(&band.rows, self.halo, size);
        let mut floor = play(today, span, bands, scratch);
        self.destinations.resize(band.people.cell.len(), 0);
        simd.enter(
            #[inline(always)]
            || floor::follow_steps(floor.reborrow(), span, &band.people.cell, &mut self.destinations),
        );
        if bands.len() > 1 {
            for (steps, seam) in self.seams.iter_mut().zip([band.rows.start, band.rows.end]) {
                steps.clear();
                for row in (seam + size.height - REACH..).take(2 * REACH) {
                    steps.extend(floor.bytes[span.row(row)].iter().map(|&byte| floor::step_in(byte)));
                }
            }
        }
        self.is_due = false;
    }

    /// Whether every seam agrees. The plans on both sides of one that does not are due again.
    pub fn all_agree(plans: &mut [Self]) -> bool {
        for above in 0..plans.len() {
            let below = (above + 1) % plans.len();
            if plans[above].seams[1] != plans[below].seams[0] {
                (plans[above].is_due, plans[below].is_due) = (true, true);
            }
        }
        plans.iter_mut().filter(|plan| plan.is_due).for_each(|plan| plan.halo += plan.halo / 4);
        plans.iter().all(|plan| !plan.is_due)
    }
}

/// Makes the moves of everyone in the span, as if it were all the world.
fn play<'a>(today: Today<'_, impl Simd>, span: Span, bands: &[Band], scratch: &'a mut Scratch) -> Area<'a> {
    let Today { simd, rules, day } = today;
    let Scratch { sieve, cells, order, areas: [floor, near_contagious, near_anyone], .. } = scratch;
    let mut floor = Area::blank(floor, span);

    let shunned = (rules.movement == Movement::Avoid).then(|| {
        gather(simd, bands, span, |people| people.are(State::Contagious), sieve, cells);
        floor.mark(span, cells, CONTAGIOUS);
        let contagious = Area::counting_neighbors(near_contagious, span, cells);
        gather(simd, bands, span, |people| people.cell.iter().map(|_| true), sieve, cells);
        (contagious, Area::counting_neighbors(near_anyone, span, cells))
    });

    let least = rules.move_min_health;
    for moving in [false, true] {
        gather(
            simd,
            bands,
            span,
            |people| people.health.iter().map(|&health| (health >= least) == moving),
            sieve,
            cells,
        );
        floor.mark(span, cells, TAKEN);
    }
    let movers = order.of(simd, day, span, cells, sieve);
    simd.enter(
        #[inline(always)]
        || match &shunned {
            None => floor::walk_at_random(floor.reborrow(), movers),
            Some((contagious, everyone)) => floor::walk_avoiding(floor.reborrow(), movers, contagious, everyone),
        },
    );
    floor
}
