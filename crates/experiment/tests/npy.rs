//! Maps that are saved as NumPy arrays.

use epigrid_core::Value;
use epigrid_experiment::Loader;

fn npy(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}  \n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// The densities row by row, or the error message.
fn read(file: &[u8]) -> Result<Vec<f64>, String> {
    let text = "model = 'sir'\nparams.density_map = 'd.npy'";
    let loaded = Loader::built_in().text_with_files("e.toml", text, &|_| Ok(file.into()));
    let point = loaded.map_err(|error| error.message().to_owned())?.point(0).unwrap();
    let Value::DensityMap(map) = point.scenario().params().get("density_map") else { panic!("no density map") };
    Ok(map.cells().iter().copied().collect())
}

#[test]
fn every_number_type_and_byte_order_reads_the_same() {
    let integers = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"];
    let integers = integers.map(|name| (name, 1u64.to_le_bytes()[..name[1..].parse().unwrap()].to_vec()));
    for (name, one) in
        integers.into_iter().chain([("f4", 1f32.to_le_bytes().into()), ("f8", 1f64.to_le_bytes().into())])
    {
        let reversed = one.iter().rev().copied().collect();
        for (order, one) in [('<', &one), ('=', &one), ('|', &one), ('>', &reversed)] {
            let file = npy(&format!("{order}{name}"), "False", "(1, 2)", &[&one[..], &vec![0; one.len()]].concat());
            assert_eq!(read(&file), Ok(vec![1.0, 0.0]), "{order}{name}");
        }
    }
}

#[test]
fn fortran_order_and_later_versions_are_read() {
    let file = npy("|i1", "True", "(2, 3)", &[1, 0, 1, 0, 0, 1]);
    for file in [[&file[..6], &[2, 0], &file[8..10], &[0, 0], &file[10..]].concat(), file] {
        assert_eq!(read(&file), Ok(vec![1.0, 1.0, 0.0, 0.0, 0.0, 1.0]));
    }
    let negative = read(&npy("|i1", "True", "(2, 3)", &[0, 0, 0, 0, 255, 0]));
    assert!(negative.unwrap_err().starts_with("d.npy: -1, in row 0 and column 2, is not a number from 0 to 1; "));
}

#[test]
fn a_damaged_or_unsuitable_array_is_refused() {
    let (whole, nested) = (npy("|u1", "False", "(1, 2)", &[0, 1]), "(".repeat(30_000));
    let shapes = [
        "(2,)",
        "(1, 1, 2)",
        "(1, 1)",
        "(99999, 99999)",
        "(9999999999, 9999999999)",
        "(0xfffffffff, 0xfffffffff)",
        &nested,
    ];
    let files = (6..whole.len()).map(|length| whole[..length].to_vec());
    let files = files.chain(shapes.map(|shape| npy("|u1", "False", shape, &[0, 1])));
    let files = files.chain(["<f2", "|S2", "|O"].map(|dtype| npy(dtype, "False", "(1, 1)", &[0, 0])));
    for file in files.chain([b"\x93NUMPY\x02\0\xff\xff\xff\xff{}".into()]) {
        assert_eq!(read(&file).unwrap_err(), "d.npy: expected a whole array of numbers, with rows and columns");
    }
}
