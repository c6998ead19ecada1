//! The tuned kernel of `walkers`. It gives the results of the reference implementation, on vectors and threads.
//!
//! # Data
//!
//! The [`grid`] is four *bit planes* (arrays with one bit per cell): occupied, two bits of state, and a temporary flag.
//! It is cut into *bands* of rows, and one thread steps a band at a time. Each band has a [`person_table`] with health,
//! defence and timers, for people who have ever been ill or vaccinated. On a *sparse* grid, where [`sizing`] finds that
//! few cells are occupied, everyone has an entry. [`initial_grid`] places the people.
//!
//! # One step
//!
//! [`simulation`] runs the phases in order across all bands, and [`band_phases`] has each band's share.
//!
//! 1. **Heal.** Each person whose illness ends today dies with probability `p_fatal`. Branch-free passes over the table
//!    then advance timers and restore health. Changed states are copied to the planes, and people too weak to move are
//!    flagged.
//! 2. **Move.** The rules move people one by one, in order of a random *turn*. This kernel needs no sort:
//!    - [`planes`] transposes the band into [`subgrids`], one per bit of a vector, so that a cell's neighbour is the
//!      same bit of another vector. A halo exchange joins the subgrids.
//!    - [`move_order`] draws the turns *bit-sliced* (one vector per binary digit), and compares each with those
//!      within two cells, the only ones whose moves can conflict with it.
//!    - [`move_kernel`] works in rounds, until no one waits. In [`row_moves`], people who precede everyone waiting
//!      within two cells move at once, to a free neighbour chosen by [`bit_sliced`] arithmetic.
//!    - [`dense_moves`] runs that kernel on groups of bands plus an overlap of their neighbours' rows, so threads never
//!      wait for each other within the rounds. Groups that disagree at their boundary repeat with a wider overlap.
//!    - On a sparse grid, [`sparse_moves`] replaces all of the above. It works through the table, and only people who
//!      have [`company`] need a turn.
//!    - In [`band_moves`], each band then updates its planes and its table, and passes on the people who left.
//! 3. **Infect.** [`contacts`] counts each susceptible person's contagious neighbours, with bit-sliced adders or, if
//!    the contagious are few, by looking around them. Every contact draws a random number ([`priorities`]), and those
//!    up to a cutoff are *hits*, which infect. The cutoff follows from `p_infect`. With the parameter `pool`, the
//!    number of hits is fixed first, and a histogram over all bands finds the cutoff that gives so many (radix
//!    selection). People who are hit get a table entry.
//! 4. **Damage.** *Crits* (losses of health that `crit_factor` multiplies) are selected like hits. One pass over the
//!    table subtracts health, and the dead are removed.
//! 5. **Interventions.** `infect` takes the [`candidates`] with the lowest priorities, and `vaccinate` those below
//!    a cutoff. Campaigns then choose their people, and a last pass over the tables counts the states.
//!
//! Lists of people are filtered by branch-free stream [`compaction`], and draw in batches
//! ([`batched_draws`]), in reusable buffers from [`context`].
//!
//! # Module order
//!
//! A module imports only from those before it: `compaction`, `batched_draws`, `bit_sliced`, `person_table`, `grid`,
//! `company`, `subgrids`, `planes`, `move_order`, `row_moves`, `move_kernel`, `context`, `initial_grid`, `band_moves`,
//! `dense_moves`, `sparse_moves`, `sizing`, `candidates`, `contacts`, `priorities`, `band_phases`, `simulation`.

/// A loop that is unrolled in the source, so that its index is a constant in each copy of the body. With
/// `if const`, a copy that is not needed costs no build time.
macro_rules! unrolled {
    ($index:ident in [$($number:literal)+] $body:block) => {$({
        #[allow(non_upper_case_globals, reason = "it is used like a loop variable")]
        const $index: usize = $number;
        $body
    })+};
}

/// Evaluates `$body` with the instruction set of `$simd` enabled. See `Simd::vectorize`.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || {
                // A vector in memory makes the compiler align the stack, so that no spill straddles two cache lines.
                std::hint::black_box($simd.splat(0));
                $body
            },
        )
    };
}

mod band_moves;
mod band_phases;
mod batched_draws;
mod bit_sliced;
mod candidates;
mod compaction;
mod company;
mod contacts;
mod context;
mod dense_moves;
mod grid;
mod initial_grid;
mod move_kernel;
mod move_order;
mod person_table;
mod planes;
mod priorities;
mod row_moves;
mod simulation;
mod sizing;
mod sparse_moves;
mod subgrids;

pub use simulation::Tuned;
pub use sizing::memory;
