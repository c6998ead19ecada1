//! Cellular automata on bit planes: a bit for each cell, and 32 cells to an operation in each lane of a vector.
//!
//! A *word* is 4 columns of 8 rows, a byte to a column. A front of infection crosses such a block in several cells,
//! where it would cross a row of 32 in one or two, and a sideways shift is only a load from the next byte.
//! A *patch* is the words of one vector, side by side. A *band* is a run of whole rows with planes of its own, which
//! one thread steps at a time.
//!
//! [`stream`] and [`background`] say which random bits each cell gets, and know nothing of patches or bands.

pub mod background;
mod cells;
mod layout;
mod neighbors;
mod odds;
mod plane;
mod queue;
mod rim;
mod scratch;
pub mod stream;
mod trials;
mod wake;

pub use cells::{CellList, Cells, Mark, Word};
pub use layout::Layout;
pub use neighbors::Surroundings;
pub use odds::Odds;
pub use plane::Plane;
pub use queue::Queue;
pub use rim::{Borders, Rim, Rims, WORTH_SHARING};
pub use scratch::Scratch;
pub use trials::{Event, Trials};
pub use wake::Wake;
