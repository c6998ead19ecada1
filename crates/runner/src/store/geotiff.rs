//! Encoding a raster as a GeoTIFF.

use std::io::Cursor;

use epigrid_core::{Size, internal::Georeference};
use tiff::{
    TiffResult,
    encoder::{Compression, DeflateLevel, TiffEncoder, colortype::Gray64Float},
    tags::Tag,
};

/// `cells` are in reading order, and NaN means no data.
pub fn encode_geotiff(
    cells: &[f64],
    size: Size,
    place: Option<&Georeference>,
    description: &str,
) -> TiffResult<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file)?.with_compression(Compression::Deflate(DeflateLevel::Fast));
    let mut image = encoder.new_image::<Gray64Float>(size.width.try_into()?, size.height.try_into()?)?;
    let tags = image.encoder();
    tags.write_tag(Tag::ImageDescription, description)?;
    tags.write_tag(Tag::GdalNodata, "nan")?;
    if let Some(&Georeference { corner: [x, y], step: [dx, dy], ref keys, .. }) = place {
        if dx > 0.0 && dy < 0.0 {
            tags.write_tag(Tag::ModelPixelScaleTag, &[dx, -dy, 0.0][..])?;
            tags.write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, x, y, 0.0][..])?;
        } else {
            let matrix = [[dx, 0.0, 0.0, x], [0.0, dy, 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]];
            tags.write_tag(Tag::ModelTransformationTag, matrix.as_flattened())?;
        }
        if !keys.directory.is_empty() {
            tags.write_tag(Tag::GeoKeyDirectoryTag, &keys.directory[..])?;
        }
        if !keys.doubles.is_empty() {
            tags.write_tag(Tag::GeoDoubleParamsTag, &keys.doubles[..])?;
        }
        if !keys.text.is_empty() {
            // The tag must be ASCII, and the keys point into it by byte.
            let ascii: String =
                keys.text.bytes().map(|byte| if byte.is_ascii() { char::from(byte) } else { '?' }).collect();
            tags.write_tag(Tag::GeoAsciiParamsTag, ascii.as_str())?;
        }
    }
    image.write_data(cells)?;
    Ok(file.into_inner())
}
