//! A CSV raster that could be read in two ways is refused, or brings a warning.

mod common;

use common::{assert_refused, first_run, load_with};
use epigrid_experiment::internal::warnings;

const LANDSCAPE: &str = "model = 'landscape'\nparams.population = 'r.csv'\n\
                         states = { well = {}, ill = { active = true, initial_count = 1 } }\n\
                         rules = [{ from = 'ill', to = 'well' }]";

/// The number of hosts, and the warnings.
fn read(csv: &str) -> (f64, String) {
    let experiment = load_with(LANDSCAPE, &[("r.csv", csv)]);
    (first_run(&experiment).output("people").unwrap(), warnings(&experiment).concat())
}

#[test]
fn a_mark_that_could_separate_thousands_is_refused() {
    for csv in ["1.500;20\n7;2.500", "1.500\t20\n7\t2.500", "1,500\t20\n7\t2,500", "1,500;20\n7;0", "\"1,500\",20\n7,0"]
    {
        assert_refused(LANDSCAPE, &[("r.csv", csv)], "500` could have a decimal mark or a thousands separator");
    }
    assert_refused(LANDSCAPE, &[("r.csv", "1.500;0\n7,5;2")], "both commas and points");
}

#[test]
fn another_number_or_the_delimiter_settles_the_mark() {
    for csv in ["1.500;20\n7;2.5", "1,500\t20\n7\t2,5", "1.500,20\n7,2.500", "1.500 20\n7 2.500"] {
        assert_eq!(read(csv), (31.0, String::new()), "{csv}");
    }
}

#[test]
fn row_numbers_column_numbers_and_empty_rows_bring_a_warning() {
    for (csv, hosts, expected) in [
        ("0,1,2,3\n5,5,5,5", 26.0, "if it numbers the columns"),
        ("0,5\n1,5\n2,5", 18.0, "if it numbers the rows"),
        ("\"V1\"\n\"1\" 5\n\"2\" 5\n\"3\" 5", 21.0, "if it numbers the rows"),
        ("a,b\n-,-\n5,5", 10.0, "if it gives units"),
        (",\n5,5", 10.0, "line 1 of r.csv has only empty cells"),
        ("5\t5\n\t\n5\t5", 20.0, "line 2 of r.csv has only empty cells"),
    ] {
        let (people, warnings) = read(csv);
        assert!(people == hosts && warnings.contains(expected), "{csv}: {people} {warnings}");
    }
    assert_refused(LANDSCAPE, &[("r.csv", ",0,1\n0,5,5")], "column 1 is empty");
}

#[test]
fn gradients_blank_lines_and_empty_rows_at_the_end_bring_none() {
    for csv in ["0,1,2,3\n0,1,2,3", "1,1\n2,2\n3,3", "3,3\n\n3,3", "3,3\n3,3\n,\n,\n", "a,b,c,d\n0,1,2,3\n6,0,0,0"] {
        assert_eq!(read(csv), (12.0, String::new()), "{csv}");
    }
}
