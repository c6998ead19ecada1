//! Extending a results folder, and what it refuses.

mod common;

use std::fs;

use common::{TestDir, assert_exit, numbers};

const SWEEP: &str = "model = 'sir'\nreplicas = 6\nmax_steps = 30\nparams.size = 20\nsweep.p_infect = [0.02, 0.1]\noutput.series = true\n";

#[test]
fn an_extension_does_only_what_is_missing() {
    let dir = TestDir::with(SWEEP);
    let cut_short = dir.json("run e.toml --out r --set replicas=4")["runs_cut_short"].clone();
    assert!((1..8).contains(&cut_short.as_u64().unwrap()));
    assert_eq!(dir.json("run e.toml --out r --set replicas=4 --set max_steps=500")["runs_new"], cut_short);
    assert_eq!(dir.json("run e.toml --out r --set max_steps=500 --dry-run")["runs_missing"], 4);
    assert_eq!(dir.json("run e.toml --out r --set max_steps=500")["runs_new"], 4);
    dir.ok("run e.toml --out fresh --set max_steps=500");
    dir.assert_same_tables("r", "fresh");

    let before = dir.files("r");
    assert_eq!(dir.json("run e.toml --out r --set max_steps=500")["runs_new"], 0);
    assert!(dir.files("r") == before);
}

#[test]
fn old_points_keep_their_numbers() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    let before = dir.table("r/runs.parquet");
    assert_eq!(dir.json("run e.toml --out r --set p_infect=[0.1,0.05,0.02]")["runs_new"], 6);
    assert_eq!(dir.json("run e.toml --out r --set p_infect=[0.02,0.05,0.1] --set size=[9,20]")["runs_new"], 18);
    assert!(dir.table("r/runs.parquet").filter("point", |point| point.number() < Some(2.0)) == before);
    assert_eq!(numbers(&dir.table("r/summary.parquet"), "p_infect"), [0.02, 0.1, 0.05, 0.02, 0.05, 0.1]);
    assert_eq!(dir.json("replay r --point 2")["params"]["p_infect"], 0.05);
    assert_eq!(dir.json("sim r/experiment.toml --point 1")["params"]["width"], 20);
    assert_eq!(dir.json("sim r/experiment.toml --point 1")["run_seed"], dir.json("replay r --point 0")["run_seed"]);
}

#[test]
fn adaptive_replicas_end_the_same_however_they_got_there() {
    let dir = TestDir::with(
        &SWEEP.replace("replicas = 6", "replicas = { min = 5, max = 900, of = 'attack_rate', within = 0.02 }"),
    );
    dir.ok("run e.toml --out direct --threads 1");
    dir.ok("run e.toml --out staged --threads 7 --set replicas.max=33 --set max_steps=10");
    dir.ok("run e.toml --out staged --threads 7");
    dir.assert_same_tables("direct", "staged");
    (0..3).for_each(|shard| drop(dir.ok(&format!("run e.toml --out shards --shard {shard}/3"))));
    dir.ok("merge shards --out shards");
    dir.assert_same_tables("direct", "shards");
}

#[test]
fn any_other_change_is_refused_by_name_and_changes_nothing() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    let before = dir.files("r");
    for (setting, difference) in [
        ("seed=1", "`seed` was 0 and is now 1"),
        ("replicas=5", "`replicas` was 6 and is now 5"),
        ("max_steps=29", "`max_steps` was 30"),
        ("paired=true", "`paired`"),
        ("series=false", "`series` was true"),
        ("latent_steps=2", "`latent_steps` was 0 and is now 2"),
        ("p_infect=[0.02,0.2]", "no longer has the point where `p_infect` is 0.1"),
        ("p_infect=0.02", "no longer has the point where `p_infect` is 0.1"),
        ("interventions={a={infect=1}}", "`interventions`"),
    ] {
        dir.fails(&format!("run e.toml --out r --set {setting}"), 2, difference);
    }
    assert!(dir.files("r") == before);
}

#[test]
fn a_change_to_a_design_is_refused_by_its_cause() {
    let (p, density) = ("p_infect = { from = 0, to = 1 }\n", "density = { from = 0.5, to = 1 }\n");
    for kind in ["sobol", "random", "saltelli", "lhs"] {
        let file = format!(
            "model = 'sir'\nparams.size = 4\ndesign = {{ kind = '{kind}', samples = 4 }}\n[sweep]\n{p}{density}"
        );
        let dir = TestDir::with(&file);
        dir.ok("run e.toml --out r");
        for (changed, cause) in [
            (file.replace("samples = 4", "samples = 3"), "`samples` was 4 and is now 3"),
            (
                file.replace(p, "") + p,
                "sampled `p_infect`, `density`, in that order, and now samples `density`, `p_infect`",
            ),
            (file.replace("0.5", "0.6"), "the range of `density` has changed"),
            (
                format!("paired = {}\n", kind == "saltelli")
                    + &file.replace(kind, if kind == "lhs" { "sobol" } else { "lhs" }),
                "`kind` was",
            ),
            (file.replace("size = 4", "size = 5"), "`width` was 4 and is now 5"),
        ] {
            dir.write("e.toml", changed);
            dir.fails("run e.toml --out r", 2, cause);
        }
    }
}

#[test]
fn force_starts_over_and_leaves_a_users_files() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    let own = ["r/notes.txt", "r/series/mine.parquet", "r/.epigrid/odd", "r/sensitivity.parquet"];
    own.into_iter().for_each(|name| dir.write(name, "mine"));
    assert_eq!(dir.json("run e.toml --out r --force --set seed=1 --set series=false")["runs_new"], 12);
    assert!(own.into_iter().all(|name| dir.read(name) == "mine"));
    assert!(!dir.path("r/curves.parquet").exists() && !dir.path("r/series/part-00000.parquet").exists());

    dir.write("r/curves.parquet", "mine");
    dir.fails("run e.toml --out r --force", 2, "`curves.parquet` that epigrid did not write");
    assert_eq!(dir.read("r/curves.parquet"), "mine");
}

#[test]
fn a_users_file_in_the_way_is_refused_before_anything_is_discarded() {
    let dir = TestDir::with(SWEEP);
    dir.write(
        "new.toml",
        "model = 'sir'\nparams.map = 'maps/m.txt'\noutput.series = true\n\
         design = { kind = 'saltelli', samples = 2 }\nsweep.p_infect = { from = 0, to = 1 }",
    );
    dir.write("maps/m.txt", "ssi\n");
    dir.write(
        "fit.toml",
        "model = 'sir'\n[calibrate]\ndata = 'd.csv'\nstep = 'day'\ncount = 'cases'\npriors.p_infect = { from = 0, to = 1 }",
    );
    dir.write("d.csv", "day,cases\n1,2\n2,5\n3,9\n");
    dir.ok("run new.toml --out shards --shard 0/1");
    let sweeps = ["run new.toml", "run new.toml --dry-run", "merge shards"].as_slice();
    let fits = ["calibrate fit.toml", "calibrate fit.toml --dry-run"].as_slice();
    for (folder, (file, obstacle, commands)) in (0..).map(|number| format!("r{number}")).zip([
        ("curves.parquet", "curves.parquet", sweeps),
        ("curves.parquet/mine", "curves.parquet", sweeps),
        ("series/part-00000.parquet", "series/part-00000.parquet", sweeps),
        ("series/part-00003.parquet", "series/part-00003.parquet", sweeps),
        ("series", "series", sweeps),
        ("sensitivity.parquet", "sensitivity.parquet", sweeps),
        ("maps/m.txt", "maps/m.txt", sweeps),
        ("maps", "maps", sweeps),
        ("posterior.parquet", "posterior.parquet", fits),
        ("d.csv", "d.csv", fits),
    ]) {
        dir.ok(&format!("run e.toml --out {folder} --set series=false"));
        dir.write(&format!("{folder}/{file}"), "mine");
        let before = dir.files(&folder);
        for command in commands {
            dir.fails(&format!("{command} --out {folder} --force"), 2, &format!("`{obstacle}` that epigrid did not"));
            assert!(dir.files(&folder) == before, "`{command}` changed the folder with {file}");
        }
    }
}

#[test]
fn force_deletes_only_tables_that_epigrid_wrote() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    ["r/manifest.json", "r/.epigrid/manifest.json"].into_iter().for_each(|name| dir.write(name, "damaged"));
    let own = ["experiment.toml", "summary.parquet", "effects.parquet", "series/part-00007.parquet"];
    own.into_iter().for_each(|name| dir.write(&format!("r/{name}"), name));
    dir.fails("run e.toml --out r", 2, "--force");
    dir.ok("run e.toml --out r --force --set seed=1");
    dir.ok("run e.toml --out fresh --set seed=1");
    dir.assert_same_tables("r", "fresh");
    let files = dir.files("r");
    for name in own {
        let is_kept = |(kept, bytes): (&String, &Vec<u8>)| {
            kept.starts_with(&format!("{}.kept-", name.replace('/', "-"))) && bytes == name.as_bytes()
        };
        assert!(files.iter().any(is_kept), "{name}");
    }
}

#[test]
fn someone_elses_folder_is_refused_even_with_force() {
    let dir = TestDir::with(SWEEP);
    for (folder, file) in [("thesis", "chapter.tex"), ("site", "manifest.json")] {
        dir.write(&format!("{folder}/{file}"), "{}");
        dir.fails(&format!("run e.toml --out {folder} --force"), 2, file);
        assert_eq!(dir.files(folder).len(), 1);
        dir.fails(&format!("status {folder}"), 2, "not a results folder");
    }
    dir.fails("run e.toml --out e.toml", 2, "is a file");
}

#[test]
fn the_files_that_macos_and_windows_add_do_not_make_a_folder_someone_elses() {
    let dir = TestDir::with(SWEEP);
    let names = ["r/.DS_Store", "r/._.epigrid", "r/desktop.ini", "r/Thumbs.db"];
    names.iter().for_each(|name| dir.write(name, "kept"));
    dir.ok("run e.toml --out r");
    assert_eq!(names.map(|name| dir.read(name)), ["kept"; 4]);
}

/// On Windows, not every way of renaming can replace an open file, or takes a path of over 260 characters.
#[test]
fn an_open_file_at_a_long_path_is_replaced() {
    let (dir, out) = (TestDir::with(SWEEP), ["a-rather-long-name"; 16].join("/"));
    let names = ["runs.parquet", "run.csv"].map(|name| format!("{out}/{name}"));
    let write = |number: u32| {
        dir.ok(&format!("run e.toml --out {out} --set replicas={number}"));
        dir.ok(&format!("sim sir --max-steps {number} --csv {out}/run.csv"));
        names.each_ref().map(|name| fs::read(dir.path(name)).unwrap())
    };
    let old = write(1);
    let _readers = names.each_ref().map(|name| fs::File::open(dir.path(name)).unwrap());
    assert!(write(2).iter().zip(&old).all(|(new, old)| new != old));
}

#[test]
fn damage_to_any_file_is_noticed_and_repaired() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out whole");
    dir.ok("run e.toml --out r --set replicas=2");
    dir.ok("run e.toml --out r");
    let flip: fn(&mut Vec<u8>) = |bytes| *bytes.iter_mut().nth_back(30).unwrap() ^= 1;
    for damage in [flip, |bytes| bytes.truncate(40), Vec::clear] {
        let public = ["runs.parquet", "manifest.json", ".epigrid/manifest.json"].map(|name| dir.path("r").join(name));
        for (index, path) in dir.parts("r").into_iter().take(1).chain(public).enumerate() {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, bytes).unwrap();
            dir.fails("status r", 1, path.file_name().unwrap().to_str().unwrap());
            assert_eq!(dir.json("run e.toml --out r")["runs_new"] != 0, index == 0, "{path:?}");
            assert_eq!(dir.json("status r")["complete"], true);
            dir.assert_same_tables("r", "whole");
        }
    }
}

#[test]
fn a_folder_of_a_later_format_is_refused() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    dir.write("r/manifest.json", dir.read("r/manifest.json").replace("\"format_version\": 2", "\"format_version\": 3"));
    dir.fails("run e.toml --out r", 2, "format version 3");
    dir.ok("run e.toml --out r --force");
}

#[test]
fn shards_merge_into_the_folder_of_one_run() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out whole");
    let runs: u64 = [0, 1, 3]
        .map(|shard| dir.json(&format!("run e.toml --out r --shard {shard}/4"))["runs"].as_u64().unwrap())
        .iter()
        .sum();
    assert!(dir.ok("status r").contains("not started"));
    dir.fails("merge r --out m", 2, "shard-2-of-4");
    assert!(!dir.path("m").exists());
    let partial = dir.json("merge r --out m --partial");
    assert_eq!((&partial["runs"], &partial["complete"]), (&runs.into(), &false.into()));

    dir.ok("run e.toml --out other --shard 2/4 --set seed=1");
    dir.fails("merge r other --out m", 2, "`seed`");
    dir.ok("run e.toml --out r --shard 2/4");
    dir.ok("merge r/shard-3-of-4 r/shard-0-of-4 r/shard-1-of-4 r/shard-2-of-4 r/shard-0-of-4 --out m");
    dir.assert_same_tables("m", "whole");
    assert_eq!(dir.json("run e.toml --out m")["runs_new"], 0);
    dir.fails("run e.toml --shard 4/4", 2, "I/N");
}

#[test]
fn shards_build_only_on_their_own_runs_and_merge_with_those_around_them() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out whole");
    dir.ok("run e.toml --out r --set replicas=4");
    let slurm = || dir.command("slurm e.toml --shards 2 --out r").output().unwrap();
    assert_exit(&slurm(), 0, "has 8 runs that the shards lack");
    (0..2).for_each(|shard| assert_eq!(dir.json(&format!("run e.toml --out r --shard {shard}/2"))["runs_new"], 6));
    dir.ok("merge r --out r");
    dir.assert_same_tables("r", "whole");
    assert!(!String::from_utf8_lossy(&slurm().stderr).contains("warning"));
}

#[test]
fn a_damaged_part_of_a_shard_is_not_merged() {
    let dir = TestDir::with(SWEEP);
    (0..2).for_each(|shard| drop(dir.ok(&format!("run e.toml --out r --shard {shard}/2"))));
    for part in dir.parts("r/shard-1-of-2") {
        let mut bytes = fs::read(&part).unwrap();
        *bytes.iter_mut().nth_back(30).unwrap() ^= 1;
        fs::write(part, bytes).unwrap();
    }
    dir.fails("merge r --out m", 2, "shard-1-of-2");
    assert_eq!(dir.json("merge r --out m --partial")["runs"], 6);
}

#[test]
fn a_baseline_tells_maps_of_one_name_apart() {
    let dir = TestDir::with("");
    dir.write("in/e.toml", "model = 'sir'\nsweep.map = ['../m.txt', 'm.txt']");
    [("m.txt", "is"), ("in/m.txt", "issss")].into_iter().for_each(|(name, map)| dir.write(name, map));
    dir.ok("run in/e.toml --out r");
    assert_eq!(dir.read("r/m.txt"), "issss");
    for (map, point) in [("../m.txt", 0), ("m.txt", 1)] {
        assert_eq!(dir.json(&format!("compare r --baseline map={map}"))["effects"][0]["baseline_point"], point);
    }
}

#[test]
fn export_replaces_nothing_without_force() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    dir.ok("export r --out copy");
    dir.assert_same_tables("r", "copy");
    dir.fails("export r --out copy", 2, "--force");
    dir.ok("export r --out copy --force");
    dir.ok("run e.toml --out plain --set series=false");
    dir.fails("export plain --out copy --force", 2, "`curves.parquet`");
    dir.assert_same_tables("r", "copy");
}

#[test]
fn an_edit_to_the_folders_experiment_extends_it_and_is_kept() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    let edited = dir.read("r/experiment.toml").replace("replicas = 6", "replicas = 7 # for the referee");
    dir.write("r/experiment.toml", &edited);
    assert_eq!(dir.json("run r/experiment.toml --out r")["runs_new"], 2);
    assert!(
        dir.files("r")
            .iter()
            .any(|(name, bytes)| name.starts_with("experiment.toml.edited") && *bytes == edited.as_bytes())
    );
}

#[test]
fn a_new_comment_keeps_the_effects_and_the_report() {
    let dir = TestDir::with(SWEEP);
    ["run e.toml --out r", "compare r --baseline p_infect=0.1", "report r"]
        .into_iter()
        .for_each(|line| drop(dir.ok(line)));
    let extras = || ["r/effects.parquet", "r/report.html"].map(|name| fs::read(dir.path(name)).unwrap());
    let before = extras();
    for file in ["e.toml", "r/experiment.toml"] {
        let comment = format!("# A note in {file}.\n");
        dir.write(file, comment.clone() + &dir.read(file));
        assert_eq!(dir.json(&format!("run {file} --out r"))["runs_new"], 0);
        assert!(dir.read("r/experiment.toml").starts_with(&comment) && extras() == before);
        assert_eq!(dir.json("status r")["complete"], true);
    }
}

#[test]
fn a_copy_without_the_hidden_runs_is_not_taken_for_an_empty_one() {
    let dir = TestDir::with(SWEEP);
    dir.ok("run e.toml --out r");
    fs::remove_dir_all(dir.path("r/.epigrid")).unwrap();
    ["status r", "export r --out x", "compare r --baseline p_infect=0.1"]
        .into_iter()
        .for_each(|command| dir.fails(command, 2, "`.epigrid`"));
    assert_eq!(dir.json("run e.toml --out r")["runs_new"], 12);
}

#[test]
fn many_short_extensions_leave_few_parts() {
    let dir = TestDir::with("model = 'sir'\nparams.size = 2");
    let most_parts = (1..=300).map(|replicas| {
        dir.ok(&format!("run e.toml --out r --set replicas={replicas}"));
        dir.parts("r").len()
    });
    assert!(most_parts.max() <= Some(2 * 15));
    dir.ok("run e.toml --out fresh --set replicas=300");
    dir.assert_same_tables("r", "fresh");
}

#[test]
fn merging_the_same_shards_again_stores_nothing_twice() {
    let dir = TestDir::with(SWEEP);
    (0..2).for_each(|shard| drop(dir.ok(&format!("run e.toml --out s --shard {shard}/2"))));
    let sizes = [(); 3].map(|()| {
        dir.ok("merge s --out m");
        dir.parts("m").iter().map(|part| part.metadata().unwrap().len()).sum::<u64>()
    });
    assert_eq!(sizes, [sizes[0]; 3]);
}
