//! Reads one band of a GeoTIFF, and where it lies.

use std::{borrow::Cow, io::Cursor};

use epigrid_core::{
    internal::{GeoKeys, Georeference, MapUnit},
    ndarray::Array2,
};
use tiff::{
    TiffError, TiffResult,
    decoder::{ChunkType, DecodingResult, Limits},
    tags::Tag,
};

use super::raster::{Numbers, reserve_cells};

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

pub fn has_signature(bytes: &[u8]) -> bool {
    matches!(bytes, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

/// `band` counts from 1. Cells without data are NaN.
pub fn read(bytes: &[u8], band: Option<u64>) -> Result<Numbers, String> {
    let bytes = as_greyscale(bytes);
    let mut decoder = Decoder::new(Cursor::new(&bytes)).map_err(damaged)?;
    let layout = Layout::read(&mut decoder).map_err(damaged)?;
    let band = match (band, layout.bands) {
        (None, 1) => 0,
        (Some(band), bands) if band <= bands as u64 => band as usize - 1,
        (Some(band), bands) => return Err(format!("there is no band {band}, as the last is {bands}")),
        (None, bands) => return Err(format!("it has {bands} bands; choose one with `{{ file = \"…\", band = 1 }}`")),
    };
    let mut cells = reserve_cells(layout.width as u64, layout.height as u64)?;
    layout.check_chunks(bytes.len() as u64)?;
    refuse_scaled_values(&mut decoder)?;
    if has_mask(&bytes) {
        return Err(
            "it marks missing cells with a mask; give them a nodata value instead, as with `gdalwarp -dstnodata 0`"
                .into(),
        );
    }
    let (georeference, nodata) = (read_georeference(&mut decoder)?, read_nodata(&mut decoder)?);

    let (mut decoder, [chunk_width, chunk_height]) = (decoder.with_limits(Limits::unlimited()), layout.chunk);
    let (across, down) = (layout.width.div_ceil(chunk_width), layout.height.div_ceil(chunk_height));
    let (first_chunk, sample) = if layout.samples() < layout.bands { (band * across * down, 0) } else { (0, band) };
    for (index, (top, left)) in
        (first_chunk..).zip((0..across * down).map(|at| (at / across * chunk_height, at % across * chunk_width)))
    {
        let (rows, columns) = (chunk_height.min(layout.height - top), chunk_width.min(layout.width - left));
        cells.resize((top + rows) * layout.width, f64::NAN);
        // A sparse file leaves out the chunks that have no data.
        if layout.chunks.get(index).is_none_or(|&(_, length)| length > 0) {
            let mut chunk = Chunk {
                cells: &mut cells[top * layout.width + left..],
                layout: &layout,
                rows,
                columns,
                sample,
                nodata,
            };
            // With its padding, a tile is decoded in one piece. Row by row, the library rejects some valid LZW.
            let (mut decoded, row_bytes) =
                (DecodingResult::U8(Vec::new()), (layout.samples_per_row() * layout.bits).div_ceil(8));
            decoder.read_chunk_to_buffer(&mut decoded, index as u32, row_bytes).map_err(damaged)?;
            chunk.copy_from(decoded);
        }
    }
    let cells = Array2::from_shape_vec((layout.height, layout.width), cells).map_err(|_| "it has no cells")?;
    Ok(Numbers { cells, georeference })
}

fn damaged(error: TiffError) -> String {
    match error {
        TiffError::UnsupportedError(feature) => format!("this kind of TIFF cannot be read: {feature}"),
        error => format!("this is not a whole and valid TIFF: {error}"),
    }
}

/// Marks the image as grey. A raster's numbers are its raw samples, but the library refuses palettes, inverts
/// white-is-zero images and converts colours.
fn as_greyscale(bytes: &[u8]) -> Cow<'_, [u8]> {
    const BLACK_IS_ZERO: u8 = 1;
    let (is_big_endian, is_big_tiff) = (bytes[0] == b'M', bytes[2..4].contains(&43));
    let number = |at: usize, length: usize| {
        let digits = bytes.get(at..at.checked_add(length)?)?.iter();
        let push = |number: usize, &digit: &u8| number << 8 | usize::from(digit);
        Some(if is_big_endian { digits.fold(0, push) } else { digits.rev().fold(0, push) })
    };
    let (offset_bytes, count_bytes) = if is_big_tiff { (8, 8) } else { (4, 2) };
    let find_value = || {
        let directory = number(offset_bytes, offset_bytes)?;
        let entries =
            (0..number(directory, count_bytes)?).map(|entry| directory + count_bytes + entry * (4 + 2 * offset_bytes));
        let mut tags = entries.map_while(|entry| Some((entry, number(entry, 2)?)));
        let value = tags.find(|&(_, tag)| tag == Tag::PhotometricInterpretation.to_u16().into())?.0 + 4 + offset_bytes;
        (number(value, 2)? != BLACK_IS_ZERO.into()).then_some(value + usize::from(is_big_endian))
    };
    let mut patched = Cow::Borrowed(bytes);
    find_value().inspect(|&at| patched.to_mut()[at] = BLACK_IS_ZERO);
    patched
}

/// How the samples are stored. A *chunk* is a strip or a tile.
struct Layout {
    width: usize,
    height: usize,
    bands: usize,
    bits: usize,
    is_planar: bool,
    is_tiled: bool,
    compression: u16,
    /// The width and the height of a chunk.
    chunk: [usize; 2],
    /// The offset and the length of each chunk in the file.
    chunks: Vec<(u64, u64)>,
}

impl Layout {
    fn read(decoder: &mut Decoder<'_>) -> TiffResult<Self> {
        let ((width, height), (chunk_width, chunk_height)) = (decoder.dimensions()?, decoder.chunk_dimensions());
        let is_tiled = decoder.get_chunk_type() == ChunkType::Tile;
        let [offsets, lengths] =
            if is_tiled { [Tag::TileOffsets, Tag::TileByteCounts] } else { [Tag::StripOffsets, Tag::StripByteCounts] };
        let chunks = decoder.get_tag_u64_vec(offsets)?.into_iter().zip(decoder.get_tag_u64_vec(lengths)?).collect();
        let mut first = |tag| {
            TiffResult::Ok(decoder.find_tag_unsigned_vec::<u16>(tag)?.and_then(|all| all.first().copied()).unwrap_or(1))
        };
        Ok(Self {
            width: width as usize,
            height: height as usize,
            bands: first(Tag::SamplesPerPixel)?.into(),
            bits: first(Tag::BitsPerSample)?.into(),
            is_planar: first(Tag::PlanarConfiguration)? == 2,
            is_tiled,
            compression: first(Tag::Compression)?,
            chunk: [chunk_width, if is_tiled { chunk_height } else { chunk_height.min(height) }]
                .map(|side| side.max(1) as usize),
            chunks,
        })
    }

    /// The samples of a pixel that one chunk holds.
    fn samples(&self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    fn samples_per_row(&self) -> usize {
        self.chunk[0] * self.samples()
    }

    /// Refuses chunks that cannot hold their cells, before any memory is filled for them.
    fn check_chunks(&self, file_bytes: u64) -> Result<(), String> {
        let unknown = |name: &str| {
            Err(format!(
                "its compression, {name}, cannot be read; convert it, as with `gdal_translate -co COMPRESS=DEFLATE`"
            ))
        };
        let best_ratio = match self.compression {
            1 => 1,
            5 => 2800,
            8 | 32946 => 1032,
            32773 => 128,
            2..=4 => return unknown("CCITT"),
            6 | 7 => return unknown("JPEG"),
            34887 => return unknown("LERC"),
            34925 => return unknown("LZMA"),
            50000 => return unknown("ZSTD"),
            50001 => return unknown("WebP"),
            other => return unknown(&format!("number {other}")),
        };
        let ([width, height], per_band) = (self.chunk, self.height.div_ceil(self.chunk[1]));
        for (index, &(offset, length)) in self.chunks.iter().enumerate().filter(|(_, (_, length))| *length > 0) {
            let rows = if self.is_tiled { height } else { height.min(self.height - index % per_band * height) };
            let bits = [rows, width, self.samples(), self.bits].map(|factor| factor as u128).iter().product::<u128>();
            if offset.saturating_add(length) > file_bytes {
                return Err("the file is cut short; download or write it again".into());
            } else if bits / 8 > u128::from(length) * best_ratio {
                return Err(format!(
                    "it claims {} by {} cells, which is more than its data can hold",
                    self.width, self.height
                ));
            }
        }
        Ok(())
    }
}

/// The place of one chunk among a raster's cells.
struct Chunk<'a> {
    /// From the chunk's first cell on.
    cells: &'a mut [f64],
    layout: &'a Layout,
    rows: usize,
    columns: usize,
    /// Which of each pixel's samples is wanted.
    sample: usize,
    nodata: f64,
}

impl Chunk<'_> {
    fn copy_from(&mut self, decoded: DecodingResult) {
        let (bits, per_row) = (self.layout.bits, self.layout.samples_per_row());
        match decoded {
            DecodingResult::U8(bytes) if bits < 8 => {
                let bit =
                    |row: usize, at: usize| bytes[row * (per_row * bits).div_ceil(8) + at / 8] >> (7 - at % 8) & 1;
                let value = |index: usize| {
                    (0..bits).fold(0, |value, place| value << 1 | bit(index / per_row, index % per_row * bits + place))
                };
                self.copy(&(0..self.rows * per_row).map(value).collect::<Vec<u8>>(), f64::from);
            }
            DecodingResult::U8(values) => self.copy(&values, f64::from),
            DecodingResult::U16(values) => self.copy(&values, f64::from),
            DecodingResult::U32(values) => self.copy(&values, f64::from),
            DecodingResult::U64(values) => self.copy(&values, |value| value as f64),
            DecodingResult::I8(values) => self.copy(&values, f64::from),
            DecodingResult::I16(values) => self.copy(&values, f64::from),
            DecodingResult::I32(values) => self.copy(&values, f64::from),
            DecodingResult::I64(values) => self.copy(&values, |value| value as f64),
            DecodingResult::F16(values) => self.copy(&values, f64::from),
            DecodingResult::F64(values) => self.copy(&values, f64::from),
            DecodingResult::F32(values) => {
                // The tag is decimal text, which programs often round at the end of the range.
                let (nodata, extreme) = (self.nodata as f32, 0.99 * f32::MAX);
                let is_nodata = |value: f32| {
                    value == nodata || (value * nodata.signum()).min(nodata.abs()) > extreme && !nodata.is_nan()
                };
                self.copy(&values, |value| if is_nodata(value) { f64::NAN } else { value.into() });
            }
        }
    }

    fn copy<T: Copy>(&mut self, values: &[T], widen: impl Fn(T) -> f64) {
        let samples = self.layout.samples();
        for (cells, values) in
            self.cells.chunks_mut(self.layout.width).zip(values.chunks(self.layout.samples_per_row())).take(self.rows)
        {
            for (cell, &value) in cells[..self.columns].iter_mut().zip(values.iter().skip(self.sample).step_by(samples))
            {
                *cell = if widen(value) == self.nodata { f64::NAN } else { widen(value) };
            }
        }
    }
}

/// Whether a later image of the file is a transparency mask.
fn has_mask(bytes: &[u8]) -> bool {
    const IS_MASK: u32 = 4;
    let Ok(mut decoder) = Decoder::new(Cursor::new(bytes)) else { return false };
    while decoder.more_images() && decoder.next_image().is_ok() {
        if decoder.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & IS_MASK != 0) {
            return true;
        }
    }
    false
}

/// Some programs apply GDAL's scale and offset and others do not, so it is unclear which numbers the user has seen.
fn refuse_scaled_values(decoder: &mut Decoder<'_>) -> Result<(), String> {
    const GDAL_METADATA: Tag = Tag::Unknown(42112);
    let metadata = read_text(decoder, GDAL_METADATA).ok().flatten().unwrap_or_default();
    for (role, neutral) in [("scale", 1.0), ("offset", 0.0)] {
        let start = format!("role=\"{role}\">");
        let mut values = metadata.split(&start).skip(1).filter_map(|item| item.split('<').next()?.parse::<f64>().ok());
        if let Some(value) = values.find(|&value| value != neutral) {
            return Err(format!(
                "its {role} is {value}; apply that first, as with `gdal_translate -unscale -ot Float32`"
            ));
        }
    }
    Ok(())
}

fn read_nodata(decoder: &mut Decoder<'_>) -> Result<f64, String> {
    let Some(text) = read_text(decoder, Tag::GdalNodata).map_err(damaged)? else { return Ok(f64::NAN) };
    text.trim().parse().map_err(|_| format!("its nodata value, {text:?}, is not a number"))
}

fn read_text(decoder: &mut Decoder<'_>, tag: Tag) -> TiffResult<Option<String>> {
    decoder.find_tag(tag)?.map(|value| value.into_string()).transpose()
}

/// The tags and keys are those of the OGC GeoTIFF standard, version 1.1.
fn read_georeference(decoder: &mut Decoder<'_>) -> Result<Option<Georeference>, String> {
    const RASTER_TYPE: u16 = 1025;
    const PIXEL_IS_POINT: u16 = 2;
    let mut reals = |tag| {
        decoder
            .find_tag(tag)
            .and_then(|value| value.map_or(Ok(Vec::new()), |value| value.into_f64_vec()))
            .map_err(damaged)
    };
    let (scale, tie, matrix) =
        (reals(Tag::ModelPixelScaleTag)?, reals(Tag::ModelTiepointTag)?, reals(Tag::ModelTransformationTag)?);
    let mut keys = GeoKeys {
        doubles: reals(Tag::GeoDoubleParamsTag)?,
        directory: decoder.find_tag_unsigned_vec(Tag::GeoKeyDirectoryTag).map_err(damaged)?.unwrap_or_default(),
        text: read_text(decoder, Tag::GeoAsciiParamsTag).map_err(damaged)?.unwrap_or_default(),
    };
    let (mut corner, step) = match (&scale[..], &tie[..], &matrix[..]) {
        (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => ([x - column * dx, y + row * dy], [dx, -dy]),
        (_, _, &[dx, 0.0, _, x, 0.0, dy, _, y, ..]) => ([x, y], [dx, dy]),
        (_, _, [_, ..]) => return Err("it is rotated; give it rows that run east, as with `gdalwarp`".into()),
        _ => return Ok(None),
    };
    if corner.iter().any(|at| !at.is_finite()) || step.iter().any(|step| !step.is_normal()) {
        return Err("its position or the size of its cells is not a number".into());
    }
    let mut entries = keys.directory.as_chunks_mut().0.iter_mut().skip(1);
    if let Some([.., kind]) = entries.find(|entry| **entry == [RASTER_TYPE, 0, 1, PIXEL_IS_POINT]) {
        (corner, *kind) = ([corner[0] - step[0] / 2.0, corner[1] - step[1] / 2.0], 1);
    }
    Ok(Some(Georeference { corner, step, unit: unit_of(&keys), keys }))
}

fn unit_of(keys: &GeoKeys) -> Option<MapUnit> {
    const MODEL_TYPE: u16 = 1024;
    const ANGULAR_UNIT: u16 = 2054;
    const LINEAR_UNIT: u16 = 3076;
    // Without a key for its unit, a projection is known to be in metres only if it is UTM or another common one.
    let is_metric =
        matches!(keys.epsg(), Some(3035 | 3857 | 5070 | 6933 | 27700 | 25828..=25838 | 26901..=26923 | 32601..=32760));
    match (keys.get(MODEL_TYPE), keys.get(LINEAR_UNIT)) {
        (Some(2), _) => matches!(keys.get(ANGULAR_UNIT), None | Some(9102 | 9122)).then_some(MapUnit::Degrees),
        (_, Some(9001)) => Some(MapUnit::Metres(1.0)),
        (_, Some(9002)) => Some(MapUnit::Metres(0.3048)),
        (_, Some(9003)) => Some(MapUnit::Metres(1200.0 / 3937.0)),
        (_, Some(9036)) => Some(MapUnit::Metres(1000.0)),
        (_, None) if is_metric => Some(MapUnit::Metres(1.0)),
        _ => None,
    }
}
