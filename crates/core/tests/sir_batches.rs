//! The runs of a batch of `sir`, which may be computed in lockstep, match the reference implementation bit for bit.

mod common;

use common::{Event, UNPAIRED, chance, maybe, scenario, seeded, trace};
use epigrid_core::{Backend, Run, Seed, Value, ndarray::Array2};
use proptest::prelude::*;

/// The rows of each run of a batch, whose first `run` has started.
///
/// From its third step on, one run is also painted and gets the `events`.
fn batch_rows(mut run: Run, seeds: &[Seed], events: &[(u64, Event)]) -> Vec<Rows> {
    let rows_of = |(index, &seed): (usize, &Seed)| {
        if index > 0 {
            run.restart(seed);
        }
        let (mut rows, mut grids) = (Vec::new(), Vec::new());
        loop {
            run.step_row(&mut rows);
            run.run_row(&mut rows);
            if index == DISTURBED_RUN && run.steps() == 3 {
                grids.push(run.grid());
                trace(&mut run, events).steps.into_iter().for_each(|(_, grid)| grids.push(grid));
            } else if index < TRIAL_RUNS && run.tally().new_infections > 160 {
                // The run is abandoned before the simulation can learn that the point does not suit a lockstep.
            } else if run.step() {
                continue;
            }
            run.run_row(&mut rows);
            return (rows, grids);
        }
    };
    seeds.iter().enumerate().map(rows_of).collect()
}

type Rows = (Vec<Value>, Vec<Array2<u8>>);
const TRIAL_RUNS: usize = 8;
const DISTURBED_RUN: usize = 20;

/// The trial runs are made on their own. Then comes one lockstep and, unless many runs outgrew it, at least one more.
#[track_caller]
fn assert_batches_agree(settings: &str, first_seed: u64, max_steps: u64, events: &[(u64, Event)]) {
    let scenario = scenario("sir", settings);
    let seeds: Vec<_> = (0..45).map(|run: u64| Seed(first_seed ^ run.wrapping_mul(0x9_E377_9B97_F4A7) >> 5)).collect();
    // The reference is too slow for the largest grids. There, runs that are not announced stand in for it.
    let plain = if scenario.size().cells() < 10_000 { Backend::REFERENCE } else { Backend::fastest() };
    let expected = batch_rows(Run::new(&scenario, plain, seeds[0], max_steps), &seeds, events);
    for backend in common::backends().into_iter().skip(1) {
        let found = batch_rows(Run::first_of_batch(&scenario, backend, &seeds, max_steps), &seeds, events);
        let wrong = found.iter().zip(&expected).position(|(found, expected)| found != expected);
        assert_eq!(wrong, None, "{backend}, seeds from {first_seed}, {settings}");
    }
}

#[test]
fn runs_in_lockstep_agree_however_their_records_end() {
    let cases = [
        // They die out, or are cut short.
        ("width=37 height=23 start=center p_infect=0.06", 0, 300),
        ("width=37 height=23 boundary=torus p_infect=0.1 latent_steps=2", 0, 12),
        ("width=40 height=130 p_infect=0.03 far_contacts=0.05 initial_infected=3", UNPAIRED, 60),
        // They have too many infections in a step, or too high a hazard for Poisson hits.
        ("width=90 height=60 p_infect=0.5 initial_infected=3", 0, 20),
        ("width=24 height=24 p_infect=0.03 far_contacts=0.16", UNPAIRED, 100),
        // They outlast the longest record.
        ("width=3 height=3 p_infect=0.1 p_import=0.0001", 0, 2100),
        // Every trial succeeds, or none does.
        ("width=9 height=17 boundary=torus p_infect=1", 0, 30),
        ("width=9 height=17 p_infect=0 far_contacts=0.1", 0, 30),
        // The most words that a label can number, and one row of words more.
        ("width=256 height=512 boundary=torus start=corner p_infect=0.2", 0, 35),
        ("width=256 height=513 boundary=torus start=corner p_infect=0.2", 0, 35),
        ("width=1 height=70 p_infect=0.5", 0, 100),
    ];
    for (settings, first_seed, max_steps) in cases {
        assert_batches_agree(settings, first_seed, max_steps, &[]);
    }
}

#[test]
fn a_run_of_a_lockstep_can_be_changed_from_outside() {
    for event in [
        Event::Set("p_infect", 0.2),
        Event::Act { infect: 2, vaccinate: 0.1 },
        Event::InfectCells(vec![(0, 0), (9, 9)]),
        Event::Assign { state: "infected", every: 7 },
        Event::Copy,
        Event::Reseed(5),
    ] {
        assert_batches_agree("width=20 height=20 p_infect=0.1 latent_steps=1", 0, 12, &[(5, event)]);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn random_runs_in_lockstep_agree(
        (width, height) in (3..40, 3..34),
        settings in vec![
            maybe("boundary", Just("torus")),
            maybe("neighborhood", Just("von_neumann")),
            maybe("far_contacts", 0.0..0.05),
            maybe("p_import", 0.0..0.001),
            maybe("latent_steps", 0..4),
            maybe("infectious_steps", 1..4),
            maybe("density", 0.5..1.0),
            maybe("p_immune", 0.0..0.3),
            maybe("p_vaccinated", 0.0..0.3),
            maybe("initial_infected", 0..9),
        ],
        p_infect in chance(),
        seed: u64,
    ) {
        let settings = format!("width={width} height={height} p_infect={p_infect} {}", settings.join(" "));
        assert_batches_agree(&settings, seed, 25, &[]);
    }
}
