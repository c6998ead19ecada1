//! One point of an experiment, edited as the viewer's form edits it.

use std::{collections::BTreeMap, path::Path};

use epigrid_experiment::{
    Loader,
    internal::{self, EditablePoint},
};

const SWEEP: &str = "
model = 'sir'
seed = 7
[design]
kind = 'saltelli'
samples = 4
[params]
size = 30
preset = 'covid-delta'
[sweep]
p_infect = { from = 0.1, to = 0.3 }
'lock down.scale.p_infect' = [0.2, 0.5]
[interventions.'lock down']
start_above = 0.02
scale = { p_infect = 0.3 }
[interventions.'Lock Down']
vaccinate = 0.01
";

fn editable_point(text: &str) -> EditablePoint {
    let loader = Loader::built_in();
    let island = |path: &Path| {
        assert_eq!(path, Path::new("maps/island.txt"));
        Ok(b"ssi\n.ss\n".into())
    };
    EditablePoint::new(&loader, &loader.text_with_files("e.toml", text, &island).unwrap(), 0).unwrap()
}

fn with(point: &EditablePoint, changes: &[(&str, &str)]) -> BTreeMap<String, String> {
    point.given().clone().into_iter().chain(changes.iter().map(|&(name, text)| (name.into(), text.into()))).collect()
}

/// Each error as `key: message`.
fn errors(point: &EditablePoint, changes: &[(&str, &str)]) -> Vec<String> {
    let errors = point.load(&with(point, changes)).err().unwrap();
    errors.iter().map(|error| format!("{}: {error}", error.names.join(" "))).collect()
}

#[test]
fn the_saved_file_has_just_that_point_and_its_runs() {
    let loader = Loader::built_in();
    let dated = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../experiments/calibrate.toml");
    let (sweep, dated) = (loader.text("e.toml", SWEEP).unwrap(), loader.file(&dated).unwrap());
    for (experiment, index) in [(&sweep, 0), (&sweep, 5), (&dated, 0)] {
        let point = EditablePoint::new(&loader, experiment, index).unwrap();
        let (_, file) = point.load(point.given()).unwrap();
        let single = loader.text("saved.toml", &file).unwrap();
        let (saved, original) = (single.point(0).unwrap(), experiment.point(index).unwrap());
        assert_eq!(single.points(), 1);
        assert_eq!(
            (internal::fingerprint(&saved), saved.run_seed(0)),
            (internal::fingerprint(&original), original.run_seed(0)),
            "{file}"
        );
    }
}

#[test]
fn every_model_has_an_editable_point_that_loads() {
    let loader = Loader::built_in().set("size=64");
    for model in loader.models() {
        let point = EditablePoint::of_model(&loader, &model.schema().name).unwrap();
        let (experiment, _) = point.load(point.given()).unwrap();
        assert_eq!(experiment.point(0).unwrap().scenario().size().cells(), 64 * 64);
    }
}

#[test]
fn errors_name_their_keys() {
    let point = editable_point(SWEEP);
    assert_eq!(
        errors(&point, &[("p_infect", "2"), ("density", "[0.1, 0.2]"), ("design.file", "points.csv")]),
        [
            ": there is no key `design.file`",
            "p_infect: `p_infect` must be a number from 0 to 1, not 2",
            "density: `density` must be a number from 0 to 1, not \"[0.1, 0.2]\"",
        ]
    );
    assert_eq!(
        errors(&point, &[("boundary", "torus"), ("height", "2")]),
        ["height: `height` must be at least 3 on a torus, not 2"]
    );
}

#[test]
fn a_map_can_be_kept_or_dropped_but_not_named() {
    // No such file exists, so loading it again cannot have read it.
    let point = editable_point("model = 'sir'\n[params]\nmap = 'maps/island.txt'");
    let cells = |values| point.load(values).unwrap().0.point(0).unwrap().scenario().size().cells();
    assert_eq!((cells(point.given()), cells(&BTreeMap::new())), (6, 100 * 100));
    for key in ["map", "density_map"] {
        let expected = format!("{key}: `{key}` names a file, so only the experiment file or `--set` can give it");
        assert_eq!(errors(&point, &[(key, "Cargo.toml")]), [expected]);
    }
}
