//! Maps as people save them read like clean ones, and broken ones say what is wrong and where.

use std::sync::Arc;

use epigrid_core::{Schema, models, ndarray::array};
use epigrid_picture::{read_density_png, read_png, read_text};
use png::{BitDepth, ColorType};

fn sir() -> Arc<Schema> {
    models::find("sir").unwrap().schema().clone()
}

fn header(width: u32, height: u32, color_type: ColorType, depth: BitDepth) -> png::Info<'static> {
    let mut header = png::Info::with_size(width, height);
    (header.color_type, header.bit_depth) = (color_type, depth);
    header
}

/// A PNG of 2 by 2 pixels.
fn png(color_type: ColorType, depth: BitDepth, data: &[u8]) -> Vec<u8> {
    let (mut header, mut bytes) = (header(2, 2, color_type, depth), Vec::new());
    if color_type == ColorType::Indexed {
        header.palette = Some(vec![255, 0, 0, 9, 9, 9, 211, 211, 211].into());
        header.trns = Some(vec![255, 0].into());
    }
    png::Encoder::with_info(&mut bytes, header).unwrap().write_header().unwrap().write_image_data(data).unwrap();
    bytes
}

/// A PNG whose header is taken on trust, around scan lines that are stored without compression.
fn forged(header: png::Info<'_>, lines: &[u8]) -> Vec<u8> {
    let (low, high) =
        lines.iter().fold((1, 0), |(low, high), &byte| (low + u32::from(byte), high + low + u32::from(byte)));
    let (len, checksum) = (lines.len() as u8, (high % 65521) << 16 | (low % 65521));
    let zlib = [&[0x78, 0x01, 0x01, len, 0, !len, !0], lines, &checksum.to_be_bytes()].concat();
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::with_info(&mut bytes, header).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &zlib).unwrap();
    drop(writer);
    bytes
}

#[test]
fn messy_text_reads_like_clean_text() {
    for text in ["si\n.s\n", "si\n.s", "\u{feff}si\r\n.s\r\n", "si\r.s\r", "\n\nsi \t\n\n.s  \r\n \n\n"] {
        assert_eq!(read_text(text, &sir()), Ok(array![[0, 2], [5, 0]]), "{text:?}");
    }
}

#[test]
fn bad_text_is_named_with_its_place() {
    let error = |text| read_text(text, &sir()).unwrap_err().to_string();
    assert_eq!(error("\r\nsss\r\nss\r\n"), "line 3, column 3: this row's length is 2, but that of line 2 is 3");
    assert_eq!(error("ss\nssss"), "line 2, column 3: this row's length is 4, but that of line 1 is 2");
    assert!(error("sss\nsSs").starts_with("line 2, column 2: 'S' is no character of `sir`, which has 's' (suscep"));
    assert_eq!(error(" \n\n"), "the map is empty");
}

#[test]
fn every_kind_of_png_reads_alike() {
    let rgb = [255, 255, 255, 255, 0, 0, 211, 211, 211, 255, 255, 255];
    let mut interlaced = header(2, 2, ColorType::Rgb, BitDepth::Eight);
    interlaced.interlaced = true;
    let colored = [
        png(ColorType::Rgb, BitDepth::Eight, &rgb),
        png(ColorType::Rgb, BitDepth::Sixteen, rgb.map(|sample| [sample; 2]).as_flattened()),
        png(ColorType::Rgba, BitDepth::Eight, &[0, 0, 0, 0, 255, 0, 0, 255, 211, 211, 211, 255, 255, 255, 255, 77]),
        png(ColorType::Indexed, BitDepth::Four, &[0x10, 0x21]),
        forged(interlaced, &[&[0], &rgb[..3], &[0], &rgb[3..6], &[0], &rgb[6..]].concat()),
    ];
    for (kind, bytes) in colored.iter().enumerate() {
        assert_eq!(read_png(bytes, &sir()), Ok(array![[0, 2], [5, 0]]), "kind {kind}");
    }
    let grey = png(ColorType::Grayscale, BitDepth::Eight, &[255, 211, 211, 211]);
    assert_eq!(read_png(&grey, &sir()), Ok(array![[0, 5], [5, 5]]));
}

#[test]
fn densities_run_from_black_to_white_at_any_depth() {
    let greys = [
        png(ColorType::Grayscale, BitDepth::Eight, &[0, 255, 51, 255]),
        png(ColorType::Grayscale, BitDepth::Four, &[0x0f, 0x3f]),
        png(ColorType::GrayscaleAlpha, BitDepth::Eight, &[200, 0, 255, 255, 51, 255, 255, 255]),
        png(ColorType::Rgb, BitDepth::Eight, [0, 255, 51, 255].map(|grey| [grey; 3]).as_flattened()),
    ];
    for (kind, bytes) in greys.iter().enumerate() {
        assert_eq!(read_density_png(bytes), Ok(array![[0.0, 1.0], [0.2, 1.0]]), "kind {kind}");
    }
    let fine = png(ColorType::Grayscale, BitDepth::Sixteen, &[0, 1, 1, 0, 0, 0, 255, 255]);
    assert_eq!(read_density_png(&fine), Ok(array![[1.0, 256.0], [0.0, 65535.0]] / 65535.0));
}

#[test]
fn a_wrong_colour_is_named_with_its_pixel() {
    let bytes = png(ColorType::Rgb, BitDepth::Eight, &[255, 255, 255, 255, 255, 255, 254, 0, 1, 0, 0, 0]);
    let error = read_png(&bytes, &sir()).unwrap_err().to_string();
    assert!(error.starts_with("pixel x = 0, y = 1: #fe0001 is no colour of `sir`, which has #ffffff (susceptible)"));
    let error = read_density_png(&bytes).unwrap_err().to_string();
    assert_eq!(error, "pixel x = 0, y = 1: a density map must be grey, not #fe0001");
}

#[test]
fn absurd_sizes_are_refused() {
    let limit = "over the limit of 2^28 for a PNG";
    for (side, fault) in [(2_000_000_000, limit), (16_385, limit), (16_384, "bytes can hold")] {
        let bytes = forged(header(side, side, ColorType::Rgba, BitDepth::Sixteen), &[0; 9]);
        let error = read_density_png(&bytes).unwrap_err().to_string();
        assert!(error.starts_with(&format!("the PNG claims {side} by {side} pixels")) && error.ends_with(fault));
    }
}

#[test]
fn a_png_that_is_cut_short_is_an_error() {
    let bytes = png(ColorType::Grayscale, BitDepth::Eight, &[255; 4]);
    // The last 12 bytes only mark the end.
    for len in 0..bytes.len() - 12 {
        assert!(read_png(&bytes[..len], &sir()).is_err(), "{len} bytes");
    }
    assert!(read_png(&forged(header(2, 2, ColorType::Grayscale, BitDepth::Eight), &[0, 255, 255]), &sir()).is_err());
}
