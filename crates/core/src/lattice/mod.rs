//! Bit-sliced cellular automata: the data structures and kernels that the tuned `sir` and `custom` share.
//!
//! A set of cells, such as the infected, is a *bit plane* with one bit per cell ([`plane`]). A number per cell is
//! *bit-sliced*: each binary digit has its own word, so one bitwise operation handles 32 cells in each SIMD lane.
//!
//! - A *word* is 32 bits of a plane: 4 columns by 8 rows, one byte per column. The edge of an outbreak touches fewer
//!   such blocks than it would rows of 32, and a sideways shift is just a load from the next byte.
//! - A *tile* is one vector of words, side by side. Its *offset* is the index of its first word in the plane.
//! - A *band* is a range of rows with its own planes ([`layout`]). Threads step bands independently ([`bands`]).
//! - A *cell list* is a compressed set of cells, which stores only tiles that hold some ([`cell_list`]).
//!
//! A model steps one band as follows:
//!
//! 1. Halo exchange ([`halo`]): copy in the edge rows that the adjacent bands sent in the previous step.
//! 2. Take the tiles in which something can happen from the [`active_set`], and skip all others.
//! 3. Count the neighbours of all cells of each such tile with bit-sliced full adders ([`neighbors`]).
//! 4. Draw a Bernoulli trial for each cell at risk ([`bernoulli`]), with a probability that depends on that count
//!    ([`thresholds`]). The successes, or *hits*, go to a cell list, as do those of any [`background`] hazard.
//! 5. Apply the list to the planes, activate the tiles around the changes, and send the band's edge rows. Cells that
//!    change again after a fixed delay wait in a [`list_queue`].
//!
//! [`batch_sampler`] draws the trials of step 4 for several runs at once. It shares [`pending_words`] with
//! [`bernoulli`].
//!
//! [`stream`] and [`background`] define each cell's random draws, for the reference implementations too. They do not
//! depend on tiles or bands, so results do not depend on the vector width or the number of threads.

mod active_set;
pub mod background;
mod bands;
mod batch_sampler;
mod bernoulli;
mod candidates;
mod cell_list;
mod halo;
mod infection_log;
mod layout;
mod list_queue;
mod neighbors;
mod pending_words;
mod plane;
mod scratch;
pub mod stream;
mod thresholds;

pub use bands::{Bands, Cut, MIN_PARALLEL_TILES};
pub use batch_sampler::{BatchSampler, LabelledWords, NUMBER_BITS};
pub use bernoulli::{BernoulliSampler, Trial};
pub use candidates::candidates;
pub use cell_list::{CellList, CellSlice, ListPosition, Word};
pub use halo::{Halo, HaloPlane};
pub use infection_log::InfectionLog;
pub use layout::Layout;
pub use list_queue::ListQueue;
pub use neighbors::{BOTTOM_ROW, NeighborCounter, NeighborCounts, TOP_ROW};
pub use pending_words::WordBuffer;
pub use plane::Plane;
pub use scratch::Scratch;
pub use thresholds::Thresholds;

/// The changes of parameters in a run whose thresholds are kept for the next run.
pub const REMEMBERED_CHANGES: usize = 4096;
