//! Reads a sheet of an `.xlsx` workbook as text with tabs, so that it is treated as any other table.

use std::{error::Error, io::Cursor};

use calamine::{DataRef, Reader, Xlsx};

use super::MAX_TABLE_MIB;

/// A sheet's header is looked for in this many rows.
const HEADER_ROWS: u32 = 100;

/// The name and the text of the first of the sheets whose top rows have the most cells that `is_name` accepts.
pub fn to_text(bytes: &[u8], is_name: &dyn Fn(&str) -> bool) -> Result<(String, String), Box<dyn Error>> {
    let (mut workbook, mut best) = (Xlsx::new(Cursor::new(bytes))?, None::<(usize, String, String)>);
    for sheet in workbook.sheet_names() {
        // A chart has no cells.
        let Ok(mut cells) = workbook.worksheet_cells_reader(&sheet) else { continue };
        let (mut text, mut names, mut position) = (String::new(), 0, (0, 0));
        while let Some(cell) = cells.next_cell()? {
            let ((row, column), content) = (cell.get_position(), cell_text(cell.get_value()));
            if row > position.0 {
                text.extend(std::iter::repeat_n('\n', (row - position.0).min(1 << 20) as usize));
                position = (row, 0);
            }
            text.extend(std::iter::repeat_n('\t', column.saturating_sub(position.1).min(1 << 14) as usize));
            text += &content.replace(['\t', '\n', '\r', '"'], " ");
            (position.1, names) = (column, names + usize::from(row < HEADER_ROWS && is_name(&content)));
            if text.len() > MAX_TABLE_MIB << 20 {
                return Err(format!("it is over the limit of {MAX_TABLE_MIB} MiB for a table").into());
            }
        }
        if !text.trim().is_empty() && best.as_ref().is_none_or(|(most, ..)| names > *most) {
            best = Some((names, sheet.clone(), text));
        }
    }
    best.map(|(_, sheet, text)| (sheet, text)).ok_or_else(|| "it has no cells".into())
}

fn cell_text(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::DateTime(time) if time.is_datetime() => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        // The exponent keeps 1.234 from being taken for a thousand and more.
        DataRef::Float(number) if number.fract() != 0.0 => format!("{number}e0"),
        other => calamine::Data::from(other.clone()).to_string(),
    }
}
