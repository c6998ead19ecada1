//! A model of one's own, with the whole command line: people catch it from the four cells beside them, and recover by
//! chance, to catch it again.
//!
//!     cargo run --release --example recovery -- sim recovery --set p_recover=0.3

use std::{process::ExitCode, sync::Arc};

use epigrid_core::{
    Actions, Backend, Color, Domain, Look, Model, Param, ParamError, Params, Point, Schema, Seed, Simulation, State,
    Tally,
    ndarray::{Array2, ArrayViewMut2, s},
};

fn main() -> ExitCode {
    epigrid::main(std::env::args_os(), epigrid::Loader::built_in().with_model(Arc::new(Recovery::new()))).into()
}

// What a cell holds: a position in the schema's states, and in its legend.
const WELL: u8 = 0;
const ILL: u8 = 1;
const VACCINATED: u8 = 2;

// What a draw is for. A new purpose shifts none of the draws of the others.
const CATCH: u16 = 0;
const RECOVER: u16 = 1;
const INFECT: u16 = 2;
const VACCINATE: u16 = 3;

struct Recovery(Arc<Schema>);

impl Recovery {
    fn new() -> Self {
        let mut schema = Schema::new("recovery", "People recover by chance, and can catch it again.");
        schema.params.extend([
            Param::new("p_catch", Domain::CHANCE, 0.2, "Chance of catching it, for each ill neighbour and step.")
                .live(),
            Param::new("p_recover", Domain::CHANCE, 0.1, "Chance of recovery, each step.").live(),
        ]);
        schema.states = vec![State::inactive("well"), State::active("ill"), State::inactive("vaccinated")];
        schema.legend = vec![
            Look::new("well", '.', Color::WHITE),
            Look::new("ill", 'i', Color::RED),
            Look::new("vaccinated", 'v', Color::BLUE),
        ];
        Self(Arc::new(schema))
    }
}

impl Model for Recovery {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Values(params.clone())))
    }
}

struct Values(Params);

impl Point for Values {
    fn memory(&self, _: Backend, _max_steps: u64) -> u64 {
        2 * self.0.size().cells()
    }

    fn simulation(&self, _: Backend) -> Box<dyn Simulation> {
        let size = self.0.size();
        let grid = Array2::zeros((size.height, size.width));
        Box::new(World {
            first_params: self.0.clone(),
            params: self.0.clone(),
            seed: Seed(0),
            now: grid.clone(),
            before: grid,
        })
    }
}

struct World {
    first_params: Params,
    params: Params,
    seed: Seed,
    now: Array2<u8>,
    before: Array2<u8>,
}

impl World {
    fn tally(&self, tally: &mut Tally) {
        let changed = || self.now.iter().zip(&self.before).filter(|(now, before)| now != before);
        tally.counts =
            [WELL, ILL, VACCINATED].map(|state| self.now.iter().filter(|&&cell| cell == state).count() as u64).into();
        tally.changed = changed().count() as u64;
        tally.new_infections = changed().filter(|(now, _)| **now == ILL).count() as u64;
    }
}

impl Simulation for World {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        (self.seed, self.params) = (seed, self.first_params.clone());
        self.before.fill(WELL);
        self.now.fill(WELL);
        let center = (self.now.nrows() / 2, self.now.ncols() / 2);
        self.now[center] = ILL;
        self.tally(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        std::mem::swap(&mut self.now, &mut self.before);
        let (p_catch, p_recover, seed, width) =
            (self.params.real("p_catch"), self.params.real("p_recover"), self.seed, self.now.ncols());
        // A cell's draws depend on nothing but the seed, their purpose, the step and the cell.
        let draws = |purpose, (y, x)| seed.site(purpose, step).sequence((y * width + x) as u32);
        for (cell @ (y, x), state) in self.now.indexed_iter_mut() {
            let beside = [(y.wrapping_sub(1), x), (y, x.wrapping_sub(1)), (y, x + 1), (y + 1, x)];
            let (mut tries, mut luck) =
                (beside.into_iter().filter(|&other| self.before.get(other) == Some(&ILL)), draws(CATCH, cell));
            *state = match self.before[cell] {
                WELL if tries.any(|_| luck.uniform() < p_catch) => ILL,
                ILL if draws(RECOVER, cell).uniform() < p_recover => WELL,
                unchanged => unchanged,
            };
        }

        // Then what interventions ask for: of those who are well, `infect` fall ill and the rest may be vaccinated.
        if *actions != Actions::default() {
            let (mut well, mut to_infect) =
                (self.now.iter().filter(|&&state| state == WELL).count() as u64, actions.infect);
            for (cell, state) in self.now.indexed_iter_mut().filter(|(_, state)| **state == WELL) {
                if draws(INFECT, cell).below(well) < to_infect {
                    (*state, to_infect) = (ILL, to_infect - 1);
                } else if draws(VACCINATE, cell).uniform() < actions.vaccinate {
                    *state = VACCINATED;
                }
                well -= 1;
            }
        }
        self.tally(tally);
    }

    fn set(&mut self, params: &Params) {
        self.params = params.clone();
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        let (rows, columns) = window.dim();
        window.assign(&self.now.slice(s![top..top + rows, left..left + columns]));
    }

    /// Optional: what a click in the viewer does.
    fn infect_cells(&mut self, _step: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        for &cell in cells {
            if self.now[cell] == WELL {
                self.now[cell] = ILL;
                counts[usize::from(WELL)] -= 1;
                counts[usize::from(ILL)] += 1;
            }
        }
    }
}
