//! `walkers` is checked against values worked out from its rules.

mod common;

use common::{assert_mean, assert_share, output, outputs, scenario, start, stat};
use epigrid_core::{Actions, Backend, Params, Run, Scenario, Seed, Tally, Value, models};

const SUSCEPTIBLE: usize = 0;
const INCUBATING: usize = 1;
const CONTAGIOUS: usize = 2;
const IMMUNE: usize = 3;
const DEAD: usize = 4;
const FREE: usize = 4;

fn walkers(settings: &str) -> Scenario {
    scenario("walkers", settings)
}

fn number(scenario: &Scenario, run: &Run, name: &str) -> f64 {
    stat(scenario, run, name).number().unwrap()
}

fn actions(infect: u64, vaccinate: f64) -> Actions {
    let mut actions = Actions::default();
    (actions.infect, actions.vaccinate) = (infect, vaccinate);
    actions
}

/// The `(row, column)` of each cell whose legend index passes `wanted`.
fn cells(run: &Run, wanted: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
    run.grid().indexed_iter().filter(|&(_, &look)| wanted(look.into())).map(|(cell, _)| cell).collect()
}

#[test]
fn two_illnesses_go_as_worked_out_day_by_day() {
    let scenario = walkers(
        "people=1 incubation_mean=2.5 incubation_sd=0 damage_delay_mean=3.5 damage_delay_sd=0 illness_steps=6 \
         immune_steps=2 damage=0.3 defense_sd=0",
    );
    // Halves round to even, so the delays are 2 and 4 days. A day of damage costs 0.3 × 0.9 in the first illness, and
    // 0.3 × 0.87 in the second, after six days' gain in defence.
    let days = [
        (INCUBATING, 1.0),
        (CONTAGIOUS, 1.0),
        (CONTAGIOUS, 1.0),
        (CONTAGIOUS, 0.73),
        (CONTAGIOUS, 0.4746),
        (IMMUNE, 0.5246),
        (IMMUNE, 0.5746),
        (SUSCEPTIBLE, 0.6246),
        (INCUBATING, 0.6746),
        (INCUBATING, 0.688092),
        (CONTAGIOUS, 0.701853),
        (CONTAGIOUS, 0.71589),
        (CONTAGIOUS, 0.469207),
        (CONTAGIOUS, 0.217591),
        (IMMUNE, 0.267591),
    ];
    // A `Run` would end with the first recovery.
    let point = models::find("walkers").unwrap().prepare(scenario.params()).unwrap();
    for backend in Backend::available() {
        let (mut simulation, mut tally) = (point.simulation(backend), Tally::default());
        simulation.reset(Seed(1), &mut tally);
        for (day, (state, health)) in (1..).zip(days) {
            simulation.step(day, &actions((day == 9).into(), 0.0), &mut tally);
            assert_eq!((tally.counts[state], &tally.outputs[2]), (1, &Value::Real(health)), "day {day}, {backend}");
        }
    }
}

#[test]
fn people_are_conserved_and_no_cell_holds_two() {
    for settings in ["people=380", "people=400", "people=150 movement=avoid p_infect=0.9"] {
        let scenario = walkers(&format!("width=25 height=16 p_fatal=0.1 immune_steps=5 {settings}"));
        let mut run = start(&scenario, 3, 80);
        while run.step() {
            let counts = &run.tally().counts;
            assert_eq!(counts.iter().sum::<u64>(), scenario.params().count("people"));
            for (state, &count) in counts[..DEAD].iter().enumerate() {
                assert_eq!(cells(&run, |look| look == state).len() as u64, count, "{settings}");
            }
        }
        assert!(run.tally().counts[DEAD] > 0);
        assert_eq!(output(&scenario, &run, "deaths"), run.tally().counts[DEAD].into());
    }
}

#[test]
fn contacts_and_changes_are_those_that_the_grid_shows() {
    let scenario = walkers("width=23 height=17 people=300 movement=still damage=0 p_fatal=0.3 illness_steps=6");
    let mut run = start(&scenario, 4, 30);
    let mut before = run.grid();
    while run.step() {
        let now = run.grid();
        // People infected today were still susceptible when the contacts were counted.
        let was_open = |cell: (usize, usize)| before[cell] == SUSCEPTIBLE as u8;
        let around = |(y, x): (usize, usize)| (0..9).map(move |k| ((y + 16 + k / 3) % 17, (x + 22 + k % 3) % 23));
        let pairs = cells(&run, |look| look == CONTAGIOUS).into_iter().flat_map(around).filter(|&cell| was_open(cell));
        assert_eq!(number(&scenario, &run, "contacts"), pairs.count() as f64);
        assert_eq!(run.tally().changed, now.iter().zip(&before).filter(|(a, b)| a != b).count() as u64);
        before = now;
    }
    assert!(output(&scenario, &run, "contacts").number() > Some(100.0));
}

#[test]
fn a_pool_meets_its_rate_exactly() {
    let scenario = walkers("p_infect=0.137");
    let (mut run, mut contacts, mut hits) = (start(&scenario, 5, 100), 0.0, 0.0);
    while run.step() {
        contacts += number(&scenario, &run, "contacts");
        hits += number(&scenario, &run, "hits");
        assert!((hits - 0.137 * contacts).abs() < 1.0, "{hits} of {contacts}");
    }
    assert!(contacts > 10_000.0);
    assert_eq!(output(&scenario, &run, "hits").number(), Some(hits));
}

/// On a full 3 × 3 torus everyone is everyone's neighbour. With 3 cases, each of the 6 others has 3 contacts.
#[test]
fn hits_fall_evenly_on_the_contacts() {
    let crowd = "width=3 height=3 people=9 initial_infected=3 incubation_mean=1 incubation_sd=0 p_infect=0.25";
    let infections = |pool| outputs(&walkers(&format!("{crowd} pool={pool}")), 4000, 1, "total_infections");
    assert_mean(&infections(false), 3.0 + 6.0 * (1.0 - 0.75f64.powi(3)));

    // The 4.5 hits that are due become 4 or 5, depending on the first carry. A person escapes if all hits fall on the
    // other 15 of the 18 contacts.
    let spared = |hits: u32| (0..hits).map(|k| f64::from(15 - k) / f64::from(18 - k)).product::<f64>();
    assert_mean(&infections(true), 3.0 + 6.0 * (1.0 - (spared(4) + spared(5)) / 2.0));
}

#[test]
fn a_contested_cell_is_won_fairly() {
    // All eight people neighbour the one free cell, and the first to move takes it. The only case can be told apart.
    let scenario = walkers("width=3 height=3 people=8 initial_infected=1 p_infect=0");
    let (mut run, mut tries, mut wins) = (start(&scenario, 0, 1), [[0; 3]; 3], [[0; 3]; 3]);
    let case = |run: &Run| cells(run, |look| look == INCUBATING || look == CONTAGIOUS)[0];
    for seed in 0..18_000 {
        run.restart(Seed(seed));
        let ((y, x), free) = (case(&run), cells(&run, |look| look == FREE)[0]);
        run.step();
        tries[y][x] += 1;
        wins[y][x] += u64::from(case(&run) == free);
    }
    for (&wins, &tries) in wins.as_flattened().iter().zip(tries.as_flattened()) {
        assert_share(wins, tries, 1.0 / 8.0);
    }
}

#[test]
fn every_cell_is_as_likely_to_be_taken_at_the_start() {
    for people in [1, 50, 101, 200] {
        let scenario = walkers(&format!("width=67 height=3 people={people}"));
        let (mut run, mut times) = (start(&scenario, 0, 0), [[0; 67]; 3]);
        for seed in 0..4000 {
            run.restart(Seed(seed));
            let taken = cells(&run, |look| look != FREE);
            assert_eq!(taken.len(), people);
            taken.into_iter().for_each(|(y, x)| times[y][x] += 1);
        }
        times.as_flattened().iter().for_each(|&times| assert_share(times, 4000, people as f64 / 201.0));
    }
}

#[test]
fn a_lone_walker_steps_evenly_in_every_direction_until_too_weak() {
    let scenario =
        walkers("width=6 height=5 people=1 illness_steps=9000 damage=0 heal_sick=0 defense_mean=0 defense_sd=0");
    let (mut run, mut steps) = (start(&scenario, 6, 9000), [0; 9]);
    let mut step = |run: &mut Run| {
        let (y, x) = cells(run, |look| look != FREE)[0];
        run.step();
        let to = cells(run, |look| look != FREE)[0];
        steps[(to.0 + 6 - y) % 5 * 3 + (to.1 + 7 - x) % 6] += 1;
        to != (y, x)
    };
    assert!((0..8000).all(|_| step(&mut run)));

    // Each day now costs 0.25, and exactly 0.5 is still enough to move.
    run.set("damage", 0.25.into()).unwrap();
    assert_eq!([(); 3].map(|()| step(&mut run)), [true; 3]);
    run.set("damage", 0.0.into()).unwrap();
    assert_eq!(number(&scenario, &run, "mean_health"), 0.25);
    assert!(!step(&mut run));

    for direction in [0, 1, 2, 3, 5, 6, 7, 8] {
        assert_share(steps[direction], 8003, 1.0 / 8.0);
    }
}

/// Counts the runs in which two people start side by side, those in which both then step away from the other, and those
/// in which the left person also stays in their row.
fn partings(settings: &str) -> [u64; 3] {
    let scenario = walkers(&format!("width=7 height=7 people=2 movement=avoid incubation_sd=0 p_infect=0 {settings}"));
    let (mut run, mut counts) = (start(&scenario, 0, 1), [0; 3]);
    for seed in 0..12_000 {
        run.restart(Seed(seed));
        let [(y, x), other] = cells(&run, |look| look != FREE)[..] else { panic!("two people are on the grid") };
        if other == (y, x + 1) {
            run.step();
            let after = cells(&run, |look| look != FREE);
            let parted = [x + 6, x + 2].iter().all(|column| after.iter().any(|cell| cell.1 == column % 7));
            counts[0] += 1;
            counts[1] += u64::from(parted);
            counts[2] += u64::from(parted && after.contains(&(y, (x + 6) % 7)));
        }
    }
    counts
}

#[test]
fn avoiders_keep_away_from_the_contagious_and_they_from_everyone() {
    // The three cells on a mover's far side have no neighbour to avoid. Neither has the cell that the first mover left,
    // so the second mover has four cells to choose from.
    for cases in [1, 2] {
        let [pairs, parted, level] = partings(&format!("initial_infected={cases} incubation_mean=1"));
        assert_share(parted, pairs, 3.0 / 4.0);
        assert_share(level, parted, 1.0 / 3.0);
    }
    // No one avoids the incubating. The first mover has seven cells to choose from, and the second has eight.
    let [pairs, parted, _] = partings("initial_infected=1 incubation_mean=2");
    assert_share(parted, pairs, 3.0 / 7.0 * 3.0 / 8.0);
}

const ALL_ILL: &str = "people=8000 initial_infected=8000 defense_mean=0 defense_sd=0 heal_sick=0";

#[test]
fn crits_multiply_the_loss_of_their_share() {
    let settings = format!("{ALL_ILL} damage_delay_mean=0 damage_delay_sd=0 p_crit=0.25");
    let scenario = walkers(&format!("{settings} damage=0.1 crit_factor=3.5"));
    let mut run = start(&scenario, 7, 1);
    run.step();
    assert_eq!(number(&scenario, &run, "mean_health"), 0.8375);

    // A crit takes exactly all of their health, which kills.
    let deaths = |pool| outputs(&walkers(&format!("{settings} damage=0.5 pool={pool}")), 20, 1, "deaths");
    assert_eq!(deaths(true), [2000.0; 20]);
    let unpooled = deaths(false);
    assert_ne!(unpooled, [2000.0; 20]);
    assert_mean(&unpooled, 2000.0);
}

#[test]
fn an_illness_ends_in_death_with_p_fatal() {
    for p_fatal in [0.0, 0.3, 1.0] {
        let scenario = walkers(&format!("{ALL_ILL} damage=0 illness_steps=3 p_fatal={p_fatal}"));
        let mut run = start(&scenario, 8, 9);
        while run.tally().counts[DEAD] == 0 && run.step() {}
        assert_eq!((run.steps(), run.died_out()), (3, true));
        assert_share(run.tally().counts[DEAD], 8000, p_fatal);
    }
}

#[test]
fn incubation_delay_and_defence_are_normal() {
    // The expected shares are the normal distribution function at -1.5, -0.5, 0.5 and 1.5.
    let scenario = walkers(&format!("{ALL_ILL} damage=0"));
    let mut run = start(&scenario, 9, 9);
    for share in [0.0668, 0.3085, 0.6915, 0.9332] {
        run.step();
        assert_share(run.tally().counts[CONTAGIOUS], 8000, share);
    }

    // The first damage kills, so deaths follow the normal distribution function of the delay, at -1, -1/3 and 1/3. In
    // the last check a defence of at most 0.5 is fatal, which is that function at 1.
    let deaths = |settings, days| outputs(&walkers(&format!("{ALL_ILL} {settings}")), 1, days, "deaths")[0] as u64;
    for (days, share) in [(3, 0.1587), (4, 0.3694), (5, 0.6306)] {
        assert_share(deaths("damage=1", days), 8000, share);
    }
    let spread = "damage=2 damage_delay_mean=0 damage_delay_sd=0 defense_mean=0.3 defense_sd=0.2";
    assert_share(deaths(spread, 1), 8000, 0.8413);
}

#[test]
fn actions_infect_so_many_and_make_a_share_of_the_rest_immune() {
    let scenario = walkers("p_infect=0 immune_steps=3");
    let mut run = start(&scenario, 10, 9);
    run.step_with(&actions(90, 0.4));
    let immune = run.tally().counts[IMMUNE];
    assert_share(immune, 2900, 0.4);
    assert_eq!(run.tally().new_infections, 90);
    for expected in [immune, immune, 0] {
        run.step();
        assert_eq!(run.tally().counts[IMMUNE], expected);
    }
    run.step_with(&actions(u64::MAX, 1.0));
    assert_eq!((run.tally().new_infections, run.tally().counts[IMMUNE]), (2900, 0));
}

#[test]
fn an_empty_world_ends_at_once() {
    let scenario = walkers("people=0");
    let run = start(&scenario, 0, 9);
    assert!(run.died_out());
    assert_eq!(stat(&scenario, &run, "mean_health"), Value::Null);
}

#[test]
fn values_that_do_not_fit_together_are_refused() {
    let model = models::find("walkers").unwrap();
    for (name, value, message) in [
        ("people", 10_001u64, "`people` must be at most 10000, the cells of a grid 100 wide and 100 high"),
        ("initial_infected", 3001, "`initial_infected` must be at most `people`, 3000, not 3001"),
        ("height", 2, "`height` must be at least 3 on a torus"),
    ] {
        let mut params = Params::defaults(model.schema());
        params.set(name, value.into()).unwrap();
        let error = Scenario::new(model.as_ref(), params).err().unwrap();
        assert!(error.message.starts_with(message) && error.names[0] == name, "{error}");
    }
}

#[test]
fn a_changed_value_holds_until_the_restart() {
    let scenario = walkers("");
    let mut run = start(&scenario, 11, 9);
    let anyone_moves = |run: &mut Run| {
        let before = cells(run, |look| look != FREE);
        run.step();
        before != cells(run, |look| look != FREE)
    };
    run.set("movement", "still".into()).unwrap();
    assert!(!anyone_moves(&mut run));
    run.restart(Seed(11));
    assert!(anyone_moves(&mut run));
}
