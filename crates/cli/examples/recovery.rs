//! An example of a model outside epigrid, with the whole command line. It is an SIS model: people are infected by their
//! neighbours, recover at random, and can then be infected again.
//!
//!     cargo run --release --example recovery -- sim recovery --set p_recover=0.3

use std::{process::ExitCode, sync::Arc};

use epigrid_core::{
    Actions, Backend, Cell, Color, Domain, Geometry, Look, Maps, Model, Param, ParamError, Params, Point, Schema, Seed,
    Simulation, State, Tally,
    ndarray::{Array2, ArrayViewMut2, s},
};

fn main() -> ExitCode {
    epigrid::main(std::env::args_os(), epigrid::Loader::built_in().with_model(Arc::new(Recovery::new()))).into()
}

// The states of a cell, as indices into both the schema's states and its legend.
const WELL: u8 = 0;
const ILL: u8 = 1;
const VACCINATED: u8 = 2;

// The purposes of random numbers. Adding a purpose does not change the numbers of the others.
const TRANSMIT: u16 = 0;
const RECOVER: u16 = 1;
const INFECT: u16 = 2;
const VACCINATE: u16 = 3;

struct Recovery(Arc<Schema>);

impl Recovery {
    fn new() -> Self {
        let mut schema = Schema::new("recovery", "People recover at random, and can be infected again.");
        schema.params.extend([
            Param::new("p_catch", Domain::CHANCE, 0.2, "Probability of infection per ill neighbour and step.").live(),
            Param::new("p_recover", Domain::CHANCE, 0.1, "Probability of recovery per step.").live(),
        ]);
        schema.params.extend(Geometry::params());
        let [map, _density_map] = Maps::params("density");
        schema.params.push(map);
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

    fn resolve(&self, params: &mut Params) -> Result<(), ParamError> {
        params.imply("neighborhood", "von_neumann");
        Maps::resolve(params, &[], &[])
    }

    fn prepare(&self, params: &Params) -> Result<Box<dyn Point>, ParamError> {
        Ok(Box::new(Settings { params: params.clone(), geometry: Geometry::read(params)?, maps: Maps::read(params) }))
    }
}

#[derive(Clone)]
struct Settings {
    params: Params,
    geometry: Geometry,
    maps: Maps,
}

impl Point for Settings {
    fn memory(&self, _: Backend, _max_steps: u64) -> u64 {
        2 * self.geometry.size.cells()
    }

    fn simulation(&self, _: Backend) -> Box<dyn Simulation> {
        let size = self.geometry.size;
        let grid = Array2::zeros((size.height, size.width));
        let params = self.params.clone();
        Box::new(World { settings: self.clone(), params, seed: Seed(0), now: grid.clone(), before: grid })
    }
}

struct World {
    settings: Settings,
    /// The current values, which an intervention may have changed.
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
        (self.seed, self.params) = (seed, self.settings.params.clone());
        self.before.fill(WELL);
        if let Some(map) = &self.settings.maps.initial {
            self.now.assign(map.cells());
        } else {
            let center = (self.now.nrows() / 2, self.now.ncols() / 2);
            self.now.fill(WELL);
            self.now[center] = ILL;
        }
        self.tally(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        std::mem::swap(&mut self.now, &mut self.before);
        let (p_catch, p_recover) = (self.params.real("p_catch"), self.params.real("p_recover"));
        let (seed, geometry) = (self.seed, self.settings.geometry);
        // A cell's random numbers depend only on the seed, their purpose, the step and the cell.
        let draws = |purpose, (y, x)| seed.site(purpose, step).sequence(geometry.size.index(Cell { y, x }) as u32);
        for (cell @ (y, x), state) in self.now.indexed_iter_mut() {
            let mut ill_neighbors = geometry.neighbors(Cell { y, x }).filter(|at| self.before[(at.y, at.x)] == ILL);
            let mut random = draws(TRANSMIT, cell);
            *state = match self.before[cell] {
                WELL if ill_neighbors.any(|_| random.uniform() < p_catch) => ILL,
                ILL if draws(RECOVER, cell).uniform() < p_recover => WELL,
                unchanged => unchanged,
            };
        }

        // Interventions come last: `infect` of the well people are infected, and the rest may be vaccinated.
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

    /// Optional: lets a click in the viewer infect people.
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
