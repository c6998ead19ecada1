//! Writes a PNG of one grid, or an animated GIF of many.

use std::io::{self, Write};

use epigrid_core::{Schema, Size, ndarray::ArrayView2};

use crate::{
    Style,
    renderer::{Renderer, invalid_input},
};

/// Writes a grid as a PNG, a row at a time.
///
/// `scale` is the side of a cell in pixels, from 1 to 256. With `None`, a small grid is magnified by a whole factor,
/// and a grid with a side of over 2048 cells is scaled down. A pixel that covers any case then shows a case.
///
/// A picture that cannot be made as asked is an [`io::ErrorKind::InvalidInput`], and nothing is written.
pub fn write_png(
    out: impl Write,
    grid: ArrayView2<'_, u8>,
    schema: &Schema,
    style: Style,
    scale: Option<u32>,
) -> io::Result<()> {
    let renderer = Renderer::new(size_of_grid(grid), schema, style, scale)?;
    check_size(renderer.size, "PNG", i32::MAX as usize, 1 << 32)?;
    let mut encoder = png::Encoder::new(out, renderer.size.width as u32, renderer.size.height as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(renderer.palette());
    // Differences between palette indices mean nothing, so a filter would only cost time.
    encoder.set_filter(png::Filter::NoFilter);

    let mut writer = encoder.write_header().map_err(png_error)?;
    let mut rows = writer.stream_writer().map_err(png_error)?;
    renderer.draw(grid, |pixels| rows.write_all(pixels))?;
    rows.finish().map_err(png_error)?;
    writer.finish().map_err(png_error)
}

/// An animation that loops, at ten frames a second. Each frame is written when it is added, so only one is in memory.
pub struct Gif<W: Write> {
    encoder: gif::Encoder<W>,
    renderer: Renderer,
    grid_size: Size,
    frame: gif::Frame<'static>,
}

impl<W: Write> Gif<W> {
    const FRAME_CENTISECONDS: u16 = 10;
    /// A whole frame is held in memory, at one byte a pixel.
    const MAX_PIXELS: u64 = 1 << 28;

    /// Starts an animation of grids of this size. `scale` and the errors are those of [`write_png`].
    pub fn new(out: W, grid_size: Size, schema: &Schema, style: Style, scale: Option<u32>) -> io::Result<Self> {
        let renderer = Renderer::new(grid_size, schema, style, scale)?;
        check_size(renderer.size, "GIF", u16::MAX.into(), Self::MAX_PIXELS)?;
        let (width, height) = (renderer.size.width as u16, renderer.size.height as u16);
        let mut encoder = gif::Encoder::new(out, width, height, &renderer.palette()).map_err(gif_error)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(gif_error)?;
        let frame = gif::Frame { width, height, delay: Self::FRAME_CENTISECONDS, ..gif::Frame::default() };
        Ok(Self { encoder, renderer, grid_size, frame })
    }

    /// Adds a grid as the next frame.
    pub fn add_frame(&mut self, grid: ArrayView2<'_, u8>) -> io::Result<()> {
        if size_of_grid(grid) != self.grid_size {
            return Err(invalid_input("every frame of a GIF must have the size that it was started with".into()));
        }
        let pixels = self.frame.buffer.to_mut();
        pixels.clear();
        self.renderer.draw(grid, |row| pixels.write_all(row))?;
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

fn check_size(picture: Size, format: &str, max_side: usize, max_pixels: u64) -> io::Result<()> {
    let Size { width, height } = picture;
    if width.max(height) > max_side || picture.cells() > max_pixels {
        let limits = format!("{max_side} a side and {max_pixels} in all");
        return Err(invalid_input(format!("a {format} of {width} by {height} pixels is over the limits of {limits}")));
    }
    Ok(())
}

// These two functions pass on the writer's own error, so that a caller can tell a closed pipe from a full disk.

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
