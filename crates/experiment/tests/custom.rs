//! Reading models that an experiment file defines.

use std::path::Path;

use epigrid_core::{Backend, Color, Domain, Run, Seed};
use epigrid_experiment::{Experiment, InputError, Loader, internal, template};

const WARDS: &str = r#"model = "custom"
[params]
beta = 0.2
[states]
susceptible = { color = "white" }
sick = { color = "red", active = true, initial_count = 10 }
ward = { color = "purple", active = true }
well = { color = "green" }
[[rules]]
from = "susceptible"
to = "sick"
near = "sick"
p = "beta"
[[rules]]
from = "sick"
to = "ward"
p = 0.02
[[rules]]
from = "sick"
to = "well"
after = 7
[[rules]]
from = "ward"
to = "well"
p = 0.1
"#;

fn load_with(loader: Loader, edits: &[(&str, &str)]) -> Result<Experiment, InputError> {
    let text = edits.iter().fold(WARDS.to_string(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    });
    let read = |path: &Path| match path.to_str() {
        Some("points.csv") => Ok(b"beta\n0.2\n".to_vec()),
        Some("sizes.csv") => Ok(b"size\n20\n".to_vec()),
        Some("density.csv") => Ok(b"1,1\n1,1\n".to_vec()),
        _ => Ok(b"si\nwe\n".to_vec()),
    };
    loader.text_with_files("wards.toml", &text, &read)
}

fn load(edits: &[(&str, &str)]) -> Experiment {
    load_with(Loader::built_in(), edits).unwrap_or_else(|error| panic!("{error}"))
}

fn identity(experiment: &Experiment) -> u64 {
    experiment.point(0).unwrap().identity()
}

#[track_caller]
fn assert_refused(edits: &[(&str, &str)], line: usize, message: &str) {
    let error = load_with(Loader::built_in(), edits).err().unwrap_or_else(|| panic!("{edits:?} was taken")).to_string();
    assert!(error.contains(message) && error.contains(&format!("wards.toml:{line}:")), "{edits:?} gave {error}");
}

#[test]
fn unknown_names_are_pointed_at_with_the_nearest() {
    assert_refused(&[("to = \"sick\"", "to = \"sik\"")], 11, "no state `sik`; did you mean `sick`?");
    assert_refused(&[("near = \"sick\"", "near = [\"ward\",\n\"Sick\"]")], 13, "no state `Sick`; did you mean `sick`?");
    assert_refused(&[("\"beta\"", "\"bta\"")], 13, "no parameter `bta`; did you mean `beta`?");
    assert_refused(&[("\"beta\"", "\"Beta\"")], 13, "no parameter `Beta`; did you mean `beta`?");
    assert_refused(&[("0.02", "\"gamma\"")], 17, "no parameter `gamma`; give it a value");
    assert_refused(
        &[("[params]\nbeta = 0.2", "[design]\nkind = 'table'\nfile = 'sizes.csv'")],
        14,
        "no parameter `beta`",
    );
    assert_refused(&[("after", "aftr")], 21, "no key `aftr`; did you mean `after`?");
    assert_refused(&[("purple", "purpel")], 7, "did you mean `purple`?");
    assert!(load_with(Loader::built_in().set("Beta=0.1"), &[]).is_err());
}

#[test]
fn a_parameter_that_nothing_uses_is_refused() {
    assert_refused(&[("[states]", "gamma = 1\n[states]")], 4, "`gamma` is unused");
    assert_refused(&[("[states]", "[sweep]\ngamma = [1, 2]\n[states]")], 5, "`gamma` is unused");
    assert_refused(
        &[("[states]", "gamma = 1\n[interventions.x]\nscale = { gamma = 2 }\n[states]")],
        4,
        "`gamma` is unused",
    );
    load(&[("[states]", "[interventions.x]\nscale = { beta = 2 }\n[sweep]\nx.enabled = [false, true]\n[states]")]);
    assert_refused(&[("[states]", "widht = 1\n[states]")], 4, "did you mean `width`?");
}

#[test]
fn a_rule_that_can_never_fire_is_refused() {
    let never = |edits: &[_], line, why: &str| assert_refused(edits, line, &format!("can never fire: {why}"));
    never(&[("p = 0.02", "p = 0")], 17, "its `p` is 0");
    never(&[("p = 0.02", "p = 1")], 18, "an earlier rule from `sick`");
    never(&[("p = 0.02", "after = 8")], 17, "a later rule takes every cell out of `sick`");
    never(&[("p = 0.02", "after = 7")], 18, "an earlier rule from `sick`");
    never(&[("p = 0.02", "near = ['sick', 'ward']"), ("after = 7", "near = 'ward'")], 18, "an earlier rule");
    never(
        &[("p = 0.02", "near = 'sick'\ncount = [1, 2]"), ("after = 7", "near = 'sick'\ncount = 2")],
        19,
        "an earlier",
    );
    never(&[("p = \"beta\"", "p = 'beta'\ncount = []")], 14, "the list of `count` is empty");
    never(&[("to = \"ward\"", "to = \"well\"")], 23, "no cell starts as `ward`");
    never(
        &[("[states]", "neighborhood = 'von_neumann'\n[states]"), ("p = \"beta\"", "p = 'beta'\ncount = 5")],
        15,
        "a `von",
    );

    load(&[("p = 0.02", "after = 7\np = 0.5")]);
    load(&[("p = 0.02", "near = 'ward'"), ("after = 7", "near = ['sick', 'ward']")]);
    load(&[("to = \"ward\"", "to = \"well\""), ("[states]", "map = 'map.txt'\n[states]")]);
}

#[test]
fn a_name_that_is_taken_is_refused() {
    for (name, message) in [
        ("active", "`active` is already a column"),
        ("step", "`step` is already a column"),
        ("final_sick", "`final_sick` is already a column"),
        ("seed", "`seed` is already a key"),
        ("Width", "`Width` is already a key"),
        ("a.b", "cannot be a name"),
    ] {
        assert_refused(&[("[[rules]]", &format!("'{name}' = {{}}\n[[rules]]"))], 9, message);
    }
    for name in ["sick", "people", "attack_rate_mean", "run_seed", "weight", "size", "max_steps"] {
        assert_refused(&[("0.02", &format!("'{name}'"))], 17, &format!("`{name}` is already a"));
    }
    assert_refused(&[("p = 0.02", "name = 'infections'\np = 0.02")], 17, "would give `new_infections`");
}

#[test]
fn other_mistakes_are_pointed_at() {
    let (ward, well) = ("color = \"purple\"", "color = \"green\"");
    assert_refused(&[("to = \"ward\"", "to = \"sick\"")], 16, "from `sick` to itself");
    assert_refused(&[(ward, "char = 'x'"), (well, "char = 'x'")], 8, "`well` and `ward` both have the `char` 'x'");
    assert_refused(&[(ward, "char = 'xy'")], 7, "one character");
    assert_refused(&[(ward, "initial_share = 0.7"), (well, "initial_share = 0.4")], 8, "add up to 1.1,");
    assert_refused(&[(ward, "initial_share = 0.9"), (well, "initial_share = 'beta'")], 3, "add up to 1.1,");
    assert_refused(&[("color = \"red\"", "initial_share = 0.1")], 6, "not both");
    assert_refused(&[("color = \"white\"", "initial_count = 5")], 5, "the first state");
    assert_refused(&[(ward, "empty = true")], 7, "cannot be `active`");
    assert_refused(&[("p = 0.02", "far = 1")], 17, "`far` needs `near`");
    assert_refused(&[("p = 0.02", "count = [1]")], 17, "`count` needs `near`");
    assert_refused(&[("p = \"beta\"", "count = [9]")], 13, "from 0 to 8, not 9");
    assert_refused(&[("0.02", "1.5")], 17, "from 0 to 1, not 1.5");
    assert_refused(&[("after = 7", "after = 2.5")], 21, "whole number");
    assert_refused(&[("[params]\nbeta = 0.2", "[sweep]\nbeta = [0.5, 1.5]")], 3, "`beta` must be a number from 0 to 1");
    assert_refused(&[("to = \"ward\"\n", "")], 14, "needs the key `to`");
    assert_refused(&[("custom", "sir")], 4, "`sir` takes no `states`");
    assert_refused(&[("[states]", "density_map = 'density.csv'\n[states]")], 4, "needs a state with `empty = true`");
    let placing = [("[states]", "map = 'map.txt'\n[states]"), (well, "empty = true, initial_share = 0.1")];
    assert_refused(&placing, 4, "`well` takes no `initial_share`");
    let more: String = (0..29).map(|number| format!("s{number} = {{}}\n")).collect();
    assert_refused(&[("[[rules]]", &(more + "[[rules]]"))], 37, "to 32 `states`, not 33");
    assert!(Loader::built_in().model("custom").is_err_and(|error| error.message().contains("epigrid new custom")));
}

#[test]
fn identity_follows_from_what_bears_on_results() {
    let plain = identity(&load(&[]));
    for same in [
        ("[params]\nbeta = 0.2", "[sweep]\nbeta = [0.2, 0.3]"),
        ("[params]\nbeta = 0.2", "[design]\nkind = 'table'\nfile = 'points.csv'"),
        ("color = \"purple\"", "char = '+', Empty = false"),
        ("near = \"sick\"\np = \"beta\"", "p = 'beta'\nNEAR = ['sick']\nfar = 0\nafter = 0"),
        ("after = 7", "after = '7.0'\np = 1"),
    ] {
        assert_eq!(identity(&load(&[same])), plain, "{same:?}");
    }
    assert_eq!(identity(&load_with(Loader::built_in().set("beta=0.2"), &[("beta = 0.2", "")]).unwrap()), plain);
    for other in
        [("beta = 0.2", "beta = 0"), ("after = 7", "after = 8"), ("= 10", "= 11"), ("near = \"sick\"", "near = 'ward'")]
    {
        assert_ne!(identity(&load(&[other])), plain, "{other:?}");
    }
}

#[test]
fn a_parameter_allows_what_all_its_uses_allow() {
    let edits = [("beta = 0.2", "beta = 0.2\nBeta = 3\nn = 4"), ("p = \"beta\"", "p = 'beta'\nfar = 'Beta'")];
    let experiment = load(&[edits[0], edits[1], ("= 10", "= 'n'"), ("= 7", "= 'n'")]);
    let own = experiment.schema().params.iter().filter(|param| param.verbatim);
    assert_eq!(
        own.map(|param| (param.name.as_str(), param.domain.clone(), param.live)).collect::<Vec<_>>(),
        [
            ("n", Domain::Int(0, Domain::LONGEST), false),
            ("beta", Domain::CHANCE, true),
            ("Beta", Domain::Real(0.0, f64::INFINITY), true)
        ]
    );
}

#[test]
fn a_colour_is_a_css_name_or_opaque_hex() {
    for written in ["Rebecca Purple", "#639", "#663399"] {
        assert_eq!(load(&[("purple", written)]).schema().legend[2].color, Color([0x66, 0x33, 0x99]));
    }
    for written in ["639", "#639f", "#663399ff", "#66339g", "rgb(0,0,0)", "transparent"] {
        assert_refused(&[("purple", written)], 7, "must be a colour's name");
    }
    assert_refused(&[("purple", "dark gry")], 7, "did you mean `darkgrey`");
}

#[test]
fn states_get_the_looks_that_are_given_and_else_unused_ones() {
    let edits = [
        ("\"white\"", "'Light Gray'"),
        ("color = \"red\", ", ""),
        ("purple", "#Ff0000"),
        ("color = \"green\"", "char = 's'"),
    ];
    let looks: Vec<_> = load(&edits).schema().legend.iter().map(|look| (look.symbol, look.color)).collect();
    assert_eq!(looks, [('u', Color::LIGHT_GREY), ('i', Color::ORANGE), ('w', Color::RED), ('s', Color::WHITE)]);
}

#[test]
fn an_intervention_keeps_a_run_going_only_if_it_can_lead_to_a_case() {
    // As the first rule that infects, this is also the one that `infect` follows.
    let import = ("[[rules]]", "[[rules]]\nfrom = 'well'\nto = 'sick'\np = 'relapse'\n[[rules]]");
    for (relapse, action, cases) in [
        (0, "infect = 2", false),
        (0, "move = { from = 'susceptible', to = 'ward' }", true),
        (0, "move = { from = 'susceptible', to = 'ward', p = 0 }", false),
        (0, "move = { from = 'susceptible', to = 'well' }", false),
        (1, "move = { from = 'susceptible', to = 'well' }", true),
        (0, "move = { from = 'susceptible', to = 'well' }\nset = { relapse = 0.5 }", true),
        (0, "move = { from = 'susceptible', to = 'well' }\ninfect = 2", true),
    ] {
        let later = format!("relapse = {relapse}\n[interventions.later]\nstart_step = 5\n{action}\n[states]");
        let point = load(&[("= 10", "= 0"), import, ("[states]", &later)]).point(0).unwrap();
        let mut run = Run::new(point.scenario(), Backend::fastest(), Seed(0), 6);
        while run.step() {}
        assert_eq!(
            (run.steps(), run.tally().new_infections + run.tally().counts[2] > 0),
            (6 * u64::from(cases), cases),
            "{action}"
        );
    }
}

#[test]
fn the_template_the_examples_and_the_docs_load_and_survive_being_written_out() {
    let (loader, root) = (Loader::built_in(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let docs = std::fs::read_to_string(root.join("docs/models/custom.md")).unwrap();
    let shown = docs.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let texts = [&template(loader.find_model("custom").unwrap().schema()), shown].map(|text| loader.text("new", text));
    let files = ["seird-wards", "two-strains", "forest-fire", "life"]
        .map(|name| loader.file(&root.join(format!("experiments/{name}.toml"))));
    for experiment in texts.into_iter().chain(files) {
        let experiment = experiment.unwrap_or_else(|error| panic!("{error}"));
        let read = |_: &Path| Ok(experiment.inputs()[0].bytes.clone());
        let again = loader.text_with_files("experiment.toml", &experiment.to_toml(), &read).unwrap();
        assert!(internal::is_same_experiment(&again, &experiment));
        assert_eq!(identity(&again), identity(&experiment));
    }
}
