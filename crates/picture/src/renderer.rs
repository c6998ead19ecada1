//! Renders a grid as rows of pixels, each an index into a palette. The PNG and GIF writers share this.

use std::io;

use epigrid_core::{
    Color, Schema, Size,
    ndarray::{ArrayView2, Axis},
};

use crate::{Style, shapes};

/// Small grids are magnified until their longer side is about this many pixels.
const TARGET_SIDE: usize = 800;
/// Unless a scale is given, no side has more pixels than this.
const MAX_SIDE: usize = 2048;
const MAX_DEFAULT_SCALE: usize = 32;
const MAX_SCALE: u32 = 256;
/// Shapes need this many pixels a side to be distinguishable.
const MIN_FANCY_SCALE: usize = 5;
/// Shapes look good from this many pixels a side.
const GOOD_FANCY_SCALE: usize = 16;

/// Draws grids of one size. Each square block of cells becomes one sprite, a square of pixels.
pub struct Renderer {
    /// The picture's size, in pixels.
    pub size: Size,
    palette: Vec<Color>,
    /// The side of a sprite, in pixels.
    scale: usize,
    /// The side of a block, in cells. It is above 1 only when a large grid is scaled down.
    block: usize,
    /// The sprite of each look, row by row.
    sprites: Vec<Vec<u8>>,
    /// For each look, whether it shows someone who carries the infection.
    is_case: Vec<bool>,
}

impl Renderer {
    pub fn new(grid: Size, schema: &Schema, style: Style, scale: Option<u32>) -> io::Result<Self> {
        if grid.cells() == 0 {
            return Err(invalid_input("a grid without cells has no picture".into()));
        }
        let (scale, block) = match scale {
            None => default_scale_and_block(grid.width.max(grid.height), style),
            Some(scale @ 1..=MAX_SCALE) => (scale as usize, 1),
            Some(scale) => {
                return Err(invalid_input(format!("the scale must be from 1 to {MAX_SCALE}, not {scale}")));
            }
        };
        let fancy = style == Style::Fancy && scale >= MIN_FANCY_SCALE;
        // Add the plain colours first, so that only the shades of smoothed edges can be left out of a full palette.
        let mut palette = Vec::new();
        for look in &schema.legend {
            palette_index(&mut palette, if fancy { look.ink } else { look.color });
        }
        let sprites = schema.legend.iter().map(|look| {
            let color = |at| if fancy { shapes::pixel(look, scale, at % scale, at / scale) } else { look.color };
            (0..scale * scale).map(|at| palette_index(&mut palette, color(at))).collect()
        });
        Ok(Self {
            size: Size { width: grid.width.div_ceil(block) * scale, height: grid.height.div_ceil(block) * scale },
            sprites: sprites.collect(),
            is_case: schema.legend.iter().map(|look| schema.shows_case(look)).collect(),
            palette,
            scale,
            block,
        })
    }

    /// The palette as consecutive red, green and blue bytes.
    pub fn palette(&self) -> Vec<u8> {
        self.palette.iter().flat_map(|color| color.0).collect()
    }

    /// Calls `write_row` with each row of pixels, from the top.
    pub fn draw(&self, grid: ArrayView2<'_, u8>, mut write_row: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut pixels = vec![0; self.size.width];
        for strip in grid.axis_chunks_iter(Axis(0), self.block) {
            let block_looks = self.block_looks(strip);
            for y in 0..self.scale {
                for (pixels, &look) in pixels.chunks_exact_mut(self.scale).zip(&block_looks) {
                    pixels.copy_from_slice(&self.sprites[usize::from(look)][y * self.scale..][..self.scale]);
                }
                write_row(&pixels)?;
            }
        }
        Ok(())
    }

    /// The look of each block in a strip of rows: the commonest look of a case if it has any, or else its commonest
    /// look.
    fn block_looks(&self, strip: ArrayView2<'_, u8>) -> Vec<u8> {
        if self.block == 1 {
            return strip.iter().copied().collect();
        }
        let mut counts = vec![0u64; self.sprites.len()];
        let look_of = |block: ArrayView2<'_, u8>| {
            counts.fill(0);
            block.for_each(|&look| counts[usize::from(look)] += 1);
            let present = (0..counts.len()).filter(|&look| counts[look] > 0);
            present.max_by_key(|&look| (self.is_case[look], counts[look])).unwrap_or(0) as u8
        };
        strip.axis_chunks_iter(Axis(1), self.block).map(look_of).collect()
    }
}

fn default_scale_and_block(longer_side: usize, style: Style) -> (usize, usize) {
    let max = MAX_SIDE / longer_side;
    let min = if style == Style::Fancy && max >= MIN_FANCY_SCALE { max.min(GOOD_FANCY_SCALE) } else { 1 };
    ((TARGET_SIDE / longer_side).clamp(min, MAX_DEFAULT_SCALE), longer_side.div_ceil(MAX_SIDE))
}

/// The index of a colour, which is added if it is new. If the palette is full, the index of the nearest colour.
fn palette_index(palette: &mut Vec<Color>, color: Color) -> u8 {
    if !palette.contains(&color) && palette.len() <= usize::from(u8::MAX) {
        palette.push(color);
    }
    let distance = |other: Color| color.0.into_iter().zip(other.0).map(|(a, b)| u32::from(a.abs_diff(b))).sum::<u32>();
    (0..palette.len()).min_by_key(|&index| distance(palette[index])).unwrap_or(0) as u8
}

/// The error for a picture that cannot be made as asked.
pub fn invalid_input(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
