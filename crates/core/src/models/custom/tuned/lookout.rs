//! The neighbours that a rule with `near` counts, and the patches in which they can make it fire.

use super::Step;
use crate::{
    lattice::{Cells, Event, Layout, Plane, Rim, Scratch, Surroundings, Wake},
    models::custom::rules::{Purpose, Transition},
    vector::Simd,
};

pub struct Lookout {
    /// The cells in the rule's `near` states, with a rim. They stay those of the previous step while rules are tried.
    near: Plane,
    pub wake: Wake,
    /// Whether the plane has changed since its edges were sent.
    unsent: bool,
}

impl Lookout {
    pub fn new<S: Simd>(layout: &Layout, rule: &Transition) -> Self {
        let mut wake = Wake::new::<S>(layout);
        wake.minds_losses = rule.count.is_some();
        Self { near: Plane::empty(layout), wake, unsent: false }
    }

    pub fn clear(&mut self, mut rim: Rim<'_>) {
        rim.forget();
        self.near.clear();
        self.unsent = false;
        // A `count` may hold without any neighbour.
        if self.wake.minds_losses { self.wake.all() } else { self.wake.none() }
    }

    /// Notes that cells have entered the `near` states, or left them.
    #[inline(always)]
    pub fn flip<S: Simd>(&mut self, simd: S, cells: Cells<'_>, entered: bool) {
        self.unsent = true;
        if entered || self.wake.minds_losses {
            self.wake.around(simd, cells, self.near.flipper(simd));
        } else {
            self.near.flip(simd, cells);
        }
    }

    #[inline(always)]
    pub fn receive<S: Simd>(&mut self, simd: S, layout: &Layout, mut rim: Rim<'_>) {
        rim.receive(simd, &mut self.near, layout, &mut self.wake);
    }

    #[inline(always)]
    pub fn send<S: Simd>(&mut self, simd: S, layout: &Layout, mut rim: Rim<'_>) {
        if std::mem::take(&mut self.unsent) {
            rim.send(simd, &mut self.near, layout, &mut self.wake);
        }
    }

    /// Appends those of `trying` for whom their neighbours make rule `index` fire. Returns the patches visited.
    #[inline(always)]
    pub fn try_neighbors<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        step: &Step<'_>,
        index: usize,
        trying: &Plane,
        Scratch { trials, hits, .. }: &mut Scratch,
    ) -> usize {
        let event =
            Event { site: Purpose::Neighbors(index).site(step.seed, step.number), odds: &step.odds[index], layout };
        let (trying, counts) = (trying.words(), step.transitions[index].count);
        let near = Surroundings::new(&self.near, layout, step.rules.geometry.moore);
        trials.draw_awake(
            simd,
            &mut self.wake,
            &event,
            hits,
            #[inline(always)]
            move |place| {
                let neighbors = near.count_for_all(simd, place);
                let has_try = match counts {
                    Some(counts) => neighbors.among(simd, counts),
                    None => neighbors.any,
                };
                (simd.load(&trying[place..place + S::LANES]) & has_try, neighbors.count)
            },
        )
    }
}
