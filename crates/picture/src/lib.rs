//! Grids to and from text, PNG and GIF. Nothing here touches a file or names a model.
//!
//! A grid holds indices into its schema's legend, which says how each kind of cell looks; the writers panic on an index
//! beyond it. A picture is the grid alone, with square cells and row 0 on top.
//!
//! ```
//! use epigrid_core::models;
//! use epigrid_picture::{Style, read_png, read_text, write_png};
//!
//! let sir = models::find("sir").unwrap();
//! let grid = read_text("ssi\n.rs\n", sir.schema())?;
//!
//! let mut png = Vec::new();
//! write_png(&mut png, grid.view(), sir.schema(), Style::Colormap, Some(1))?;
//! assert_eq!(read_png(&png, sir.schema())?, grid);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod canvas;
mod decode;
mod encode;
mod error;
mod shapes;
mod style;
mod text;

pub use decode::{read_density_png, read_png};
pub use encode::{Gif, write_png};
pub use error::ReadError;
pub use style::{Style, StyleError};
pub use text::{read_text, write_text};
