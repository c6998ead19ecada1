//! Reads maps from PNGs of any colour type and depth, at one pixel a cell.

use std::io::Cursor;

use epigrid_core::{Color, Schema, ndarray::Array2};

use crate::{ReadError, error::Place};

/// Even a small file can hold this many pixels, and as densities they take 2 GiB.
const MAX_PIXELS: u64 = 1 << 28;
/// Deflate never compresses by more than this factor, so a header that implies more is wrong.
const MAX_DEFLATE_RATIO: u64 = 1032;

/// Reads a map in the legend's colours. Of two looks with the same colour, the first is taken.
///
/// Transparent pixels are blended with white. A picture of over 2^28 pixels is refused.
pub fn read_png(bytes: &[u8], schema: &Schema) -> Result<Array2<u8>, ReadError> {
    read_pixels(bytes, |pixel| {
        let color = pixel.on_white();
        let look = schema.legend.iter().position(|look| look.color == color);
        look.map(|look| look as u8).ok_or_else(|| {
            let known: Vec<_> = schema.legend.iter().map(|look| format!("{} ({})", look.color, look.name)).collect();
            format!("{color} is no colour of `{}`, which has {}", schema.name, known.join(", "))
        })
    })
}

/// Reads a grey picture as numbers from 0 for black to 1 for white. Transparent pixels are blended with black.
///
/// A picture of over 2^28 pixels is refused.
pub fn read_density_png(bytes: &[u8]) -> Result<Array2<f64>, ReadError> {
    let to_fraction = |sample: u16| f64::from(sample) / f64::from(u16::MAX);
    read_pixels(bytes, |pixel| match pixel.channels {
        [red, green, blue] if red == green && green == blue || pixel.alpha == 0 => {
            Ok(to_fraction(red) * to_fraction(pixel.alpha))
        }
        _ => Err(format!("a density map must be grey, not {}", pixel.on_white())),
    })
}

/// Red, green, blue and opacity, at 16 bits.
#[derive(Clone, Copy)]
struct Pixel {
    channels: [u16; 3],
    alpha: u16,
}

impl Pixel {
    /// Reads one to four samples (grey or RGB, with or without alpha) of `sample_bytes` each.
    fn new(bytes: &[u8], sample_bytes: usize) -> Self {
        // An 8-bit sample is used as both bytes, which scales 255 to 65535.
        let sample = |at: usize| u16::from_be_bytes([bytes[at * sample_bytes], bytes[(at + 1) * sample_bytes - 1]]);
        let samples = bytes.len() / sample_bytes;
        Self {
            channels: if samples < 3 { [sample(0); 3] } else { [0, 1, 2].map(sample) },
            alpha: if samples.is_multiple_of(2) { sample(samples - 1) } else { u16::MAX },
        }
    }

    fn on_white(self) -> Color {
        let darkness = |channel: u16| u32::from(!channel) * u32::from(self.alpha) / u32::from(u16::MAX);
        Color(self.channels.map(|channel| !((darkness(channel) >> 8) as u8)))
    }
}

fn read_pixels<T>(bytes: &[u8], cell_of: impl Fn(Pixel) -> Result<T, String>) -> Result<Array2<T>, ReadError> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let header = decoder.read_header_info().map_err(decoding_error)?;
    check_claimed_size(header, bytes.len())?;
    let (width, height, interlaced) = (header.width as usize, header.height as usize, header.interlaced);

    let mut reader = decoder.read_info().map_err(decoding_error)?;
    let (color_type, depth) = reader.output_color_type();
    let sample_bytes = depth as usize / 8;
    let pixel_bytes = color_type.samples() * sample_bytes;
    let mut cells = try_with_capacity(width * height)?;
    let mut push_pixels = |pixels: &[u8]| {
        pixels.chunks_exact(pixel_bytes).try_for_each(|pixel| {
            let at = |message| ReadError::at(Place::Pixel { x: cells.len() % width, y: cells.len() / width }, message);
            cell_of(Pixel::new(pixel, sample_bytes)).map_err(at).map(|cell| cells.push(cell))
        })
    };
    if interlaced {
        // An interlaced image has no complete rows until its last pass.
        let mut image = try_with_capacity(width * height * pixel_bytes)?;
        image.resize(width * height * pixel_bytes, 0);
        reader.next_frame(&mut image).map_err(decoding_error)?;
        push_pixels(&image)?;
    } else {
        while let Some(row) = reader.next_row().map_err(decoding_error)? {
            push_pixels(row.data())?;
        }
    }
    Array2::from_shape_vec((height, width), cells)
        .map_err(|_| ReadError::new("the PNG has fewer pixels than it claims"))
}

/// Refuses an impossible size before any memory is allocated for it.
fn check_claimed_size(header: &png::Info<'_>, file_bytes: usize) -> Result<(), ReadError> {
    let pixels = u64::from(header.width) * u64::from(header.height);
    let problem = if pixels > MAX_PIXELS {
        "over the limit of 2^28 for a PNG".into()
    } else if pixels * header.bits_per_pixel() as u64 / 8 > file_bytes as u64 * MAX_DEFLATE_RATIO {
        format!("more than its {file_bytes} bytes can hold")
    } else {
        return Ok(());
    };
    Err(ReadError::new(format!("the PNG claims {} by {} pixels, which is {problem}", header.width, header.height)))
}

fn try_with_capacity<T>(len: usize) -> Result<Vec<T>, ReadError> {
    let mut vec = Vec::new();
    vec.try_reserve_exact(len).map_err(|_| ReadError::new("the PNG is too large for this machine's memory"))?;
    Ok(vec)
}

fn decoding_error(error: png::DecodingError) -> ReadError {
    ReadError::new(format!("this is not a whole and valid PNG: {error}"))
}
