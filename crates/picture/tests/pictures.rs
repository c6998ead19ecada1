//! What is written, down to the pixels, on a grid of 10 rows and 30 columns.

use std::io::{self, Cursor};

use epigrid_core::{Color, Look, Schema, Shape, Size, State, models, ndarray::Array2};
use epigrid_picture::{Gif, Style, read_png, read_text, write_png, write_text};

const CASE: u8 = 2;

/// A look of every shape.
fn schema() -> Schema {
    let mut schema = Schema::new("test", "");
    schema.states = vec![State::inactive("pale"), State::active("case")];
    schema.legend = vec![
        Look::new("ground", '.', Color::BLUE).with_shape(Shape::Square),
        Look::new("pale", 'p', Color::WHITE),
        Look::new("case", 'c', Color::RED),
        Look::new("clinic", '+', Color::MAGENTA).with_shape(Shape::Plus).with_ink(Color::RED),
        Look::new("gone", '†', Color::BLACK).with_shape(Shape::CrossedCircle),
    ];
    schema
}

/// A pattern that no flip or shift leaves the same.
fn grid(looks: usize) -> Array2<u8> {
    Array2::from_shape_fn((10, 30), |(y, x)| ((x + y * y + x * x / 7 * y) % looks) as u8)
}

fn png(grid: &Array2<u8>, schema: &Schema, style: Style, scale: Option<u32>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_png(&mut bytes, grid.view(), schema, style, scale).unwrap();
    bytes
}

fn pixels(grid: &Array2<u8>, style: Style, scale: Option<u32>) -> Array2<Color> {
    let mut decoder = png::Decoder::new(Cursor::new(png(grid, &schema(), style, scale)));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut rgb).unwrap();
    let colors = rgb.as_chunks().0.iter().copied().map(Color).collect();
    Array2::from_shape_vec((info.height as usize, info.width as usize), colors).unwrap()
}

#[test]
fn a_colour_map_is_the_grid_alone_in_square_cells() {
    let (grid, legend) = (grid(5), schema().legend);
    for (scale, side) in [(Some(1), 1), (Some(3), 3), (None, 26)] {
        let color = |(y, x)| legend[usize::from(grid[(y / side, x / side)])].color;
        assert!(pixels(&grid, Style::Colormap, scale) == Array2::from_shape_fn((10 * side, 30 * side), color));
    }
}

#[test]
fn a_fancy_picture_has_each_cells_shape() {
    use Color as C;
    let (grid, side) = (grid(5), 26);
    let found = pixels(&grid, Style::Fancy, None);
    assert_eq!(found.dim(), (10 * side, 30 * side));
    // The corner, the centre, above the centre, on a diagonal, and at the top of a circle.
    let probes = [(0, 0), (13, 13), (7, 13), (8, 8), (2, 13)];
    let expected = [
        [C::BLUE; 5],
        [C::WHITE, C::WHITE, C::WHITE, C::WHITE, C::GREY],
        [C::WHITE, C::RED, C::RED, C::RED, C::RED],
        [C::WHITE, C::RED, C::RED, C::WHITE, C::RED],
        [C::WHITE, C::BLACK, C::WHITE, C::BLACK, C::BLACK],
    ];
    for ((y, x), &look) in grid.indexed_iter() {
        assert_eq!(probes.map(|(dy, dx)| found[(y * side + dy, x * side + dx)]), expected[usize::from(look)]);
    }
}

#[test]
fn cells_too_small_for_shapes_are_a_colour_map() {
    assert!(pixels(&grid(5), Style::Fancy, Some(4)) == pixels(&grid(5), Style::Colormap, Some(4)));
}

#[test]
fn a_huge_grid_is_scaled_down_and_keeps_lone_cases() {
    let mut grid = Array2::zeros((100, 5000));
    (grid[(0, 0)], grid[(50, 2501)], grid[(99, 4999)], grid[(10, 10)]) = (CASE, CASE, CASE, 4);
    let mut expected = Array2::from_elem((34, 1667), Color::BLUE);
    for at in [(0, 0), (16, 833), (33, 1666)] {
        expected[at] = Color::RED;
    }
    assert!(pixels(&grid, Style::Colormap, None) == expected);
    assert!(pixels(&grid, Style::Fancy, None) == expected);
}

#[test]
fn every_model_reads_back_what_it_wrote() {
    for schema in models::all().iter().map(|model| model.schema()) {
        let (grid, legend, mut text) = (grid(schema.legend.len()), &schema.legend, Vec::new());
        let first_with = |same: fn(&Look, &Look) -> bool| {
            grid.map(|&look| legend.iter().position(|other| same(other, &legend[usize::from(look)])).unwrap() as u8)
        };
        write_text(&mut text, grid.view(), schema, false).unwrap();
        assert_eq!(read_text(str::from_utf8(&text).unwrap(), schema), Ok(first_with(|a, b| a.symbol == b.symbol)));
        let png = png(&grid, schema, Style::Colormap, Some(1));
        assert_eq!(read_png(&png, schema), Ok(first_with(|a, b| a.color == b.color)));
    }
}

#[test]
fn text_is_a_line_a_row_and_coloured_if_asked() {
    let text = |colored| {
        let (grid, mut text) = (Array2::from(vec![[1, 1, 4], [0, 0, 0]]), Vec::new());
        write_text(&mut text, grid.view(), &schema(), colored).unwrap();
        String::from_utf8(text).unwrap()
    };
    assert_eq!(text(false), "pp†\n...\n");
    assert_eq!(
        text(true),
        "\x1b[48;2;255;255;255;38;2;0;0;0mpp\x1b[48;2;0;0;0;38;2;255;255;255m†\x1b[0m\n\
         \x1b[48;2;0;0;255;38;2;255;255;255m...\x1b[0m\n"
    );
}

#[test]
fn each_frame_of_a_gif_is_that_grids_picture() {
    let grids = [grid(5), grid(3), grid(3), grid(1)];
    for style in [Style::Colormap, Style::Fancy] {
        let mut gif = Gif::new(Vec::new(), Size { width: 30, height: 10 }, &schema(), style, Some(9)).unwrap();
        grids.iter().for_each(|grid| gif.add_frame(grid.view()).unwrap());
        assert_eq!(gif.add_frame(grids[0].t()).unwrap_err().kind(), io::ErrorKind::InvalidInput);

        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let mut decoder = options.read_info(Cursor::new(gif.finish().unwrap())).unwrap();
        for grid in &grids {
            let frame = decoder.read_next_frame().unwrap().unwrap();
            let colors = frame.buffer.as_chunks().0.iter().map(|&[red, green, blue, _]| Color([red, green, blue]));
            assert!(colors.eq(pixels(grid, style, Some(9))));
        }
        assert!(decoder.read_next_frame().unwrap().is_none());
    }
}

#[test]
fn impossible_pictures_are_refused_before_anything_is_written() {
    let mut out = Vec::new();
    for scale in [0, 257] {
        let error = write_png(&mut out, grid(5).view(), &schema(), Style::Fancy, Some(scale)).unwrap_err();
        assert_eq!(error.to_string(), format!("the scale must be from 1 to 256, not {scale}"));
    }
    let wide = Gif::new(&mut out, Size { width: 70_000, height: 1 }, &schema(), Style::Colormap, Some(1));
    assert!(wide.err().unwrap().to_string().starts_with("a GIF of 70000 by 1 pixels is over the limits"));
    assert!(out.is_empty());
}

#[test]
fn a_writer_that_runs_out_of_room_is_an_error() {
    let needed = png(&grid(5), &schema(), Style::Fancy, None).len();
    for room in [0, 100, needed / 2, needed - 20, needed - 1] {
        assert!(write_png(&mut vec![0; room][..], grid(5).view(), &schema(), Style::Fancy, None).is_err(), "{room}");
    }
}

#[test]
fn styles_are_found_by_name() {
    assert_eq!("Fancy".parse::<Style>().unwrap(), Style::Fancy);
    assert!("colourmap".parse::<Style>().unwrap_err().to_string().contains("`colormap`"));
}
