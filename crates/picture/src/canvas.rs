//! From cells to rows of pixels, which are indices into a palette. PNG and GIF share this.

use std::io;

use epigrid_core::{
    Color, Schema, Size,
    ndarray::{ArrayView2, Axis},
};

use crate::{Style, shapes};

/// Small grids are magnified until their longer side is about this many pixels.
const COMFORTABLE_SIDE: usize = 800;
/// Unless a scale is given, no side has more pixels than this.
const LONGEST_SIDE: usize = 2048;
const LARGEST_CHOSEN_SCALE: usize = 32;
const LARGEST_SCALE: u32 = 256;
/// Shapes need this many pixels a side to be told apart,
const LEAST_FANCY_SCALE: usize = 5;
/// and this many to look well.
const GOOD_FANCY_SCALE: usize = 16;

/// How grids of one size are drawn.
pub struct Canvas {
    /// The picture's size, in pixels.
    pub size: Size,
    palette: Vec<Color>,
    /// The side of a tile, in pixels.
    scale: usize,
    /// The side of the block of cells that one tile stands for.
    block: usize,
    /// For each look, its pixels in reading order.
    tiles: Vec<Vec<u8>>,
    /// For each look, whether it shows someone who carries the infection.
    is_case: Vec<bool>,
}

impl Canvas {
    pub fn new(grid: Size, schema: &Schema, style: Style, scale: Option<u32>) -> io::Result<Self> {
        if grid.cells() == 0 {
            return Err(refusal("a grid without cells has no picture".into()));
        }
        let (scale, block) = match scale {
            None => fitting_scale_and_block(grid.width.max(grid.height), style),
            Some(scale @ 1..=LARGEST_SCALE) => (scale as usize, 1),
            Some(scale) => return Err(refusal(format!("the scale must be from 1 to {LARGEST_SCALE}, not {scale}"))),
        };
        let fancy = style == Style::Fancy && scale >= LEAST_FANCY_SCALE;
        // The plain colours go in first, so that only shades of an edge can find the palette full.
        let mut palette = Vec::new();
        for look in &schema.legend {
            palette_index(&mut palette, if fancy { look.ink } else { look.color });
        }
        let tiles = schema.legend.iter().map(|look| {
            let color = |at| if fancy { shapes::pixel(look, scale, at % scale, at / scale) } else { look.color };
            (0..scale * scale).map(|at| palette_index(&mut palette, color(at))).collect()
        });
        Ok(Self {
            size: Size { width: grid.width.div_ceil(block) * scale, height: grid.height.div_ceil(block) * scale },
            tiles: tiles.collect(),
            is_case: schema.legend.iter().map(|look| schema.shows_case(look)).collect(),
            palette,
            scale,
            block,
        })
    }

    /// Red, green and blue of each colour in turn.
    pub fn palette(&self) -> Vec<u8> {
        self.palette.iter().flat_map(|color| color.0).collect()
    }

    /// Hands over the rows of pixels, from the top.
    pub fn draw(&self, grid: ArrayView2<'_, u8>, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut pixels = vec![0; self.size.width];
        for strip in grid.axis_chunks_iter(Axis(0), self.block) {
            let looks = self.looks(strip);
            for y in 0..self.scale {
                for (pixels, &look) in pixels.chunks_exact_mut(self.scale).zip(&looks) {
                    pixels.copy_from_slice(&self.tiles[usize::from(look)][y * self.scale..][..self.scale]);
                }
                take(&pixels)?;
            }
        }
        Ok(())
    }

    /// The look of each block in a strip: that of its cases if it has any, however few, or else the commonest.
    fn looks(&self, strip: ArrayView2<'_, u8>) -> Vec<u8> {
        if self.block == 1 {
            return strip.iter().copied().collect();
        }
        let mut counts = vec![0u64; self.tiles.len()];
        let look_of = |block: ArrayView2<'_, u8>| {
            counts.fill(0);
            block.for_each(|&look| counts[usize::from(look)] += 1);
            let present = (0..counts.len()).filter(|&look| counts[look] > 0);
            present.max_by_key(|&look| (self.is_case[look], counts[look])).unwrap_or(0) as u8
        };
        strip.axis_chunks_iter(Axis(1), self.block).map(look_of).collect()
    }
}

fn fitting_scale_and_block(longer_side: usize, style: Style) -> (usize, usize) {
    let most = LONGEST_SIDE / longer_side;
    let least = if style == Style::Fancy && most >= LEAST_FANCY_SCALE { most.min(GOOD_FANCY_SCALE) } else { 1 };
    ((COMFORTABLE_SIDE / longer_side).clamp(least, LARGEST_CHOSEN_SCALE), longer_side.div_ceil(LONGEST_SIDE))
}

/// Finds a colour or adds it. A full palette gives its nearest.
fn palette_index(palette: &mut Vec<Color>, color: Color) -> u8 {
    if !palette.contains(&color) && palette.len() <= usize::from(u8::MAX) {
        palette.push(color);
    }
    let distance = |other: Color| color.0.into_iter().zip(other.0).map(|(a, b)| u32::from(a.abs_diff(b))).sum::<u32>();
    (0..palette.len()).min_by_key(|&index| distance(palette[index])).unwrap_or(0) as u8
}

/// The error for a picture that cannot be made as asked.
pub fn refusal(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
