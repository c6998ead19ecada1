//! Draws the shapes of the fancy style, one pixel at a time.

use epigrid_core::{Color, Look, Shape};

// Lengths are in halves of a cell's side.
const RADIUS: f64 = 0.86;
const STROKE: f64 = 0.2;
const OUTLINE: f64 = 0.14;
const PLUS_STROKE: f64 = 0.56;

/// A circle brighter than this gets an outline, to be visible on white.
const MAX_UNOUTLINED_BRIGHTNESS: f64 = 0.8;

/// How bright a colour seems, from 0 to 1, by the weights of ITU-R BT.601.
pub fn brightness(Color([red, green, blue]): Color) -> f64 {
    (0.299 * f64::from(red) + 0.587 * f64::from(green) + 0.114 * f64::from(blue)) / 255.0
}

/// The colour of a pixel in a cell that is `side` pixels wide. It is the mean of four samples, which smooths edges.
pub fn pixel(look: &Look, side: usize, x: usize, y: usize) -> Color {
    let from_center =
        |pixel: usize, quarter: usize| (4 * pixel + quarter).abs_diff(2 * side) as f64 / (2 * side) as f64;
    let samples =
        [(1, 1), (1, 3), (3, 1), (3, 3)].map(|(dx, dy)| color_at(look, from_center(x, dx), from_center(y, dy)));
    Color([0, 1, 2].map(|channel| (samples.iter().map(|color| u32::from(color.0[channel])).sum::<u32>() / 4) as u8))
}

/// The colour at these distances from the cell's centre. Every shape is symmetric about both axes.
fn color_at(look: &Look, x: f64, y: f64) -> Color {
    let radius = (x * x + y * y).sqrt();
    let inked = match look.shape {
        Shape::Square => true,
        Shape::Plus => x.max(y) <= RADIUS && x.min(y) <= PLUS_STROKE / 2.0,
        Shape::CrossedCircle => radius <= RADIUS && (radius >= RADIUS - STROKE || (x - y).abs() <= 0.7 * STROKE),
        _ if brightness(look.ink) > MAX_UNOUTLINED_BRIGHTNESS && (RADIUS - OUTLINE..=RADIUS).contains(&radius) => {
            return Color::GREY;
        }
        _ => radius <= RADIUS,
    };
    if inked { look.ink } else { Color::WHITE }
}
