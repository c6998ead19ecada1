//! Writing pictures: a PNG of one grid, or a GIF of many.

use std::io::{self, Write};

use epigrid_core::{Schema, Size, ndarray::ArrayView2};

use crate::{
    Style,
    canvas::{Canvas, refusal},
};

/// Writes a grid as a PNG, a row at a time.
///
/// `scale` is the side of a cell in pixels, from 1 to 256. With `None`, a small grid is magnified by a whole factor,
/// and one with a side of over 2048 cells is scaled down so that a pixel with any case in it shows a case.
///
/// A picture that cannot be made as asked is an [`io::ErrorKind::InvalidInput`], and nothing is written.
pub fn write_png(
    out: impl Write,
    grid: ArrayView2<'_, u8>,
    schema: &Schema,
    style: Style,
    scale: Option<u32>,
) -> io::Result<()> {
    let canvas = Canvas::new(size_of_grid(grid), schema, style, scale)?;
    check_size(canvas.size, "PNG", i32::MAX as usize, 1 << 32)?;
    let mut encoder = png::Encoder::new(out, canvas.size.width as u32, canvas.size.height as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(canvas.palette());
    // Differences between palette indices mean nothing, so a filter would only cost time.
    encoder.set_filter(png::Filter::NoFilter);

    let mut writer = encoder.write_header().map_err(png_error)?;
    let mut rows = writer.stream_writer().map_err(png_error)?;
    canvas.draw(grid, |pixels| rows.write_all(pixels))?;
    rows.finish().map_err(png_error)?;
    writer.finish().map_err(png_error)
}

/// An animation that loops, at ten frames a second. Each frame is written as it comes, and only one is ever held.
pub struct Gif<W: Write> {
    encoder: gif::Encoder<W>,
    canvas: Canvas,
    grid_size: Size,
    frame: gif::Frame<'static>,
}

impl<W: Write> Gif<W> {
    const CENTISECONDS_A_FRAME: u16 = 10;
    /// A frame is held whole, at a byte a pixel.
    const MOST_PIXELS: u64 = 1 << 28;

    /// Starts an animation of grids of this size. `scale` and the errors are those of [`write_png`].
    pub fn new(out: W, grid_size: Size, schema: &Schema, style: Style, scale: Option<u32>) -> io::Result<Self> {
        let canvas = Canvas::new(grid_size, schema, style, scale)?;
        check_size(canvas.size, "GIF", u16::MAX.into(), Self::MOST_PIXELS)?;
        let (width, height) = (canvas.size.width as u16, canvas.size.height as u16);
        let mut encoder = gif::Encoder::new(out, width, height, &canvas.palette()).map_err(gif_error)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(gif_error)?;
        let frame = gif::Frame { width, height, delay: Self::CENTISECONDS_A_FRAME, ..gif::Frame::default() };
        Ok(Self { encoder, canvas, grid_size, frame })
    }

    /// Adds a grid as the next frame.
    pub fn add_frame(&mut self, grid: ArrayView2<'_, u8>) -> io::Result<()> {
        if size_of_grid(grid) != self.grid_size {
            return Err(refusal("every frame of a GIF must have the size that it was started with".into()));
        }
        let pixels = self.frame.buffer.to_mut();
        pixels.clear();
        self.canvas.draw(grid, |row| pixels.write_all(row))?;
        self.encoder.write_frame(&self.frame).map_err(gif_error)
    }

    /// Ends the animation, and flushes and returns the writer.
    pub fn finish(self) -> io::Result<W> {
        let mut out = self.encoder.into_inner().map_err(gif_error)?;
        out.flush()?;
        Ok(out)
    }
}

fn size_of_grid(grid: ArrayView2<'_, u8>) -> Size {
    Size { width: grid.ncols(), height: grid.nrows() }
}

fn check_size(picture: Size, format: &str, longest_side: usize, most_pixels: u64) -> io::Result<()> {
    let Size { width, height } = picture;
    if width.max(height) > longest_side || picture.cells() > most_pixels {
        let limits = format!("{longest_side} a side and {most_pixels} in all");
        return Err(refusal(format!("a {format} of {width} by {height} pixels is over the limits of {limits}")));
    }
    Ok(())
}

// Both keep the writer's own error, so that a caller can tell a closed pipe from a full disk.

fn png_error(error: png::EncodingError) -> io::Error {
    match error {
        png::EncodingError::IoError(error) => error,
        other => io::Error::other(other),
    }
}

fn gif_error(error: gif::EncodingError) -> io::Error {
    match error {
        gif::EncodingError::Io(error) => error,
        other => io::Error::other(other),
    }
}
