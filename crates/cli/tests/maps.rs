//! `epigrid maps` replays a folder's runs into maps that agree with its other tables.

mod common;

use common::*;

const LANDSCAPE: &str = "model = 'landscape'\nreplicas = 12\nparams = { width = 150, height = 9, hosts = 3 }\n\
    states = { s = {}, i = { active = true, initial_count = 2, initial_at = [4, 100] }, r = {} }\n\
    rules = [{ from = 's', to = 'i', near = 'i', rate = 'r0', kernel = { kind = 'power', scale = 1, exponent = 3 } }, { from = 'i', to = 'r' }]\n\
    sweep.r0 = [0.8, 2.5]";

#[track_caller]
fn assert_cells_add_up(dir: &TestDir, folder: &str) {
    dir.ok(&format!("maps {folder}"));
    let (maps, summary) =
        (dir.table(&format!("{folder}/maps.parquet")), dir.table(&format!("{folder}/summary.parquet")));
    for (point, total) in numbers(&summary, "total_infections_mean").into_iter().enumerate() {
        let own = maps.filter("point", |value| value.number() == Some(point as f64));
        let sum: f64 = numbers(&own, "infections_mean").iter().sum();
        assert!((sum - total).abs() < 1e-6 * total.max(1.0), "{folder}: {sum} for {total}");
        assert!(numbers(&own, "risk").iter().all(|&risk| risk > 0.0 && risk <= 1.0));
    }
    dir.ok(&format!("status {folder}"));
}

#[test]
fn the_cells_add_up_to_the_infections_in_every_model_and_in_released_folders() {
    let dir = TestDir::with(LANDSCAPE);
    dir.ok("run e.toml --out r");
    assert_cells_add_up(&dir, "r");
    for folder in ["v1-sir", "v1-sir-young", "v1-town", "v1-walkers", "v1-custom", "v1-interventions"] {
        dir.copy_fixture(folder);
        assert_cells_add_up(&dir, folder);
    }
}

#[test]
fn a_certain_front_arrives_at_its_distance() {
    let dir = TestDir::with("model = 'sir'\nreplicas = 3\nparams = { size = 9, start = 'center', p_infect = 1 }");
    dir.ok("run e.toml --out r");
    dir.ok("maps r --by 2");
    let maps = dir.table("r/maps.parquet");
    let cells = numbers(&maps, "row").into_iter().zip(numbers(&maps, "column"));
    let distances: Vec<_> = cells.map(|(row, column)| (row - 4.0).abs().max((column - 4.0).abs())).collect();
    assert_eq!((maps.height(), numbers(&maps, "arrival_mean")), (25, distances));
    assert_eq!((numbers(&maps, "risk"), numbers(&maps, "arrival_sd")), (vec![1.0; 25], vec![0.0; 25]));
}

#[test]
fn maps_do_not_depend_on_threads_and_go_when_the_runs_change() {
    let dir = TestDir::with(LANDSCAPE);
    for threads in [1, 3] {
        dir.ok(&format!("run e.toml --out r{threads} --threads {threads}"));
        dir.ok(&format!("maps r{threads} --point 1 --replicas 7 --tif --threads {threads}"));
    }
    dir.assert_same_tables("r1", "r3");
    assert!(dir.path("r1/maps/point-1-risk.tif").exists());
    for (point, is_kept) in [(0, true), (1, false)] {
        dir.ok(&format!("maps r3 --point {point} --by 3"));
        assert_eq!(dir.path("r3/maps/point-1-risk.tif").exists(), is_kept);
    }
    dir.fails("maps r1 --point 2", 2, "point 2");
    dir.ok("replay r1 --point 1 --replica 5");
    dir.ok("run e.toml --out r1 --set replicas=13");
    assert!(!dir.path("r1/maps.parquet").exists() && !dir.path("r1/maps/point-1-risk.tif").exists());
}
