//! Reads and writes grids as text and PNG, and writes them as GIF. Nothing here opens a file or depends on one model.
//!
//! A grid holds indices into its schema's legend, whose entries (*looks*) give each kind of cell a character, colour
//! and shape. The writers panic on an index beyond it. A picture is just the grid, with square cells and row 0 on top.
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

mod error;
mod image_writers;
mod png_reader;
mod renderer;
mod shapes;
mod style;
mod text_grid;

pub use error::ReadError;
pub use image_writers::{Gif, write_png};
pub use png_reader::{read_density_png, read_png};
pub use style::{Style, StyleError};
pub use text_grid::{read_text, write_text};
