//! The reference implementation of `walkers`: plain loops over cells, which the tuned kernel must match bit for bit.

use ndarray::ArrayViewMut2;

use super::{
    outputs::{StateCounts, Totals},
    placement::initial_occupancy,
    rules::{FULL, Movement, Rules, State},
    selection::{Pool, Priority, Selection},
    stream::{Day, Delays, Purpose},
    strip_layout::StripLayout,
};
use crate::{
    Actions, Cell, Params, Seed, Simulation, Size, Tally, Value,
    campaign::{People, Selector},
    geometry::Geometry,
    state_set::StateSet,
};

#[derive(Clone, Copy, Default)]
struct Person {
    state: State,
    previous_state: State,
    health: u32,
    /// Drawn at the first infection or vaccination. Defence has no effect before then.
    defense: Option<u32>,
    /// The day on which the person was last infected or became immune.
    since: u64,
    delays: Delays,
}

/// A product of millionths, rounded down.
fn multiply(a: u32, b: u32) -> u32 {
    (u64::from(a) * u64::from(b) / u64::from(FULL)) as u32
}

pub fn memory(rules: &Rules) -> u64 {
    /// Four contacts per person, each listed as a cell and as a priority, doubled for spare capacity.
    const LIST_BYTES_PER_PERSON: u64 = 4 * (8 + 8) * 2;
    rules.size.cells() * 2 * size_of::<Option<Person>>() as u64 + rules.people * LIST_BYTES_PER_PERSON
}

#[derive(Clone)]
pub struct Reference {
    initial_rules: Rules,
    rules: Rules,
    day: Day,
    grid: Vec<Option<Person>>,
    hit_pool: Pool,
    crit_pool: Pool,
    totals: Totals,
}

impl Reference {
    pub fn new(rules: &Rules, day: Day) -> Self {
        Self {
            initial_rules: *rules,
            rules: *rules,
            day,
            grid: Vec::new(),
            hit_pool: Pool::new(rules.pool, day, Purpose::Contact),
            crit_pool: Pool::new(rules.pool, day, Purpose::Crit),
            totals: Totals::default(),
        }
    }

    fn heal(&mut self) {
        let (rules, today) = (self.rules, self.day.number);
        let is_ending = |person: &Person| person.state.is_ill() && today - person.since == rules.illness_steps.into();
        for cell in self.select(Purpose::Fatal, &self.cells_where(is_ending), Selection::Bernoulli(rules.p_fatal)) {
            self.grid[cell] = None;
        }
        for person in self.grid.iter_mut().flatten() {
            let days = today - person.since;
            if is_ending(person) {
                person.defense = person.defense.map(|defense| (defense + rules.defense_per_illness).min(FULL));
                (person.state, person.since) = (rules.protected_state(), today);
            } else if person.state == State::Incubating && days == person.delays.incubation.into() {
                person.state = State::Contagious;
            } else if person.state == State::Immune && Some(days) == rules.immune_steps.map(u64::from) {
                person.state = State::Susceptible;
            }
            let regained =
                if person.state.is_ill() { multiply(person.health, rules.heal_sick) } else { rules.heal_healthy };
            person.health = (person.health + regained).min(FULL);
        }
    }

    fn move_people(&mut self) {
        if self.rules.movement == Movement::Still {
            return;
        }
        let before = self.grid.clone();
        let is_contagious = |cell: usize| before[cell].map(|person| person.state == State::Contagious);
        let (day, layout) = (self.day, StripLayout::new(self.rules.size.width));
        let mut movers = self.cells_where(|person| person.health >= self.rules.move_min_health);
        movers.sort_by_cached_key(|&cell| (day.move_draws(cell as u32, layout).priority(), day.tiebreak(cell as u32)));
        for from in movers {
            let mut free: Vec<_> = self.neighbors(from).filter(|&cell| self.grid[cell].is_none()).collect();
            if self.rules.movement == Movement::Avoid {
                let is_avoided = |&other: &usize| match is_contagious(from) {
                    Some(true) => other != from && before[other].is_some(),
                    _ => is_contagious(other) == Some(true),
                };
                let avoided_neighbors = |cell: usize| self.neighbors(cell).filter(is_avoided).count();
                let fewest = free.iter().map(|&cell| avoided_neighbors(cell)).min();
                free.retain(|&cell| Some(avoided_neighbors(cell)) == fewest);
            }
            if let Some(&to) = free.get(day.move_draws(from as u32, layout).choose(free.len())) {
                self.grid.swap(from, to);
            }
        }
    }

    fn infect(&mut self) {
        let is_contagious = |&cell: &usize| self.grid[cell].is_some_and(|person| person.state == State::Contagious);
        let contacts_of = |cell| self.neighbors(cell).filter(is_contagious).map(move |_| cell);
        let contacts: Vec<_> = self.susceptible().into_iter().flat_map(contacts_of).collect();
        let selection = self.hit_pool.selection(self.rules.p_infect, contacts.len());
        let hits = self.select(Purpose::Contact, &contacts, selection);
        (self.totals.today.contacts, self.totals.today.hits) = (contacts.len() as u64, hits.len() as u64);
        self.start_illnesses(hits);
    }

    fn damage(&mut self) {
        let is_past_delay = |person: &Person| self.day.number - person.since >= person.delays.damage_delay.into();
        let damaged = self.cells_where(|person| person.state.is_ill() && is_past_delay(person));
        let selection = self.crit_pool.selection(self.rules.p_crit, damaged.len());
        let crits = self.select(Purpose::Crit, &damaged, selection);
        for cell in damaged {
            self.grid[cell] = self.grid[cell].and_then(|person| {
                let loss = multiply(self.rules.damage, FULL - person.defense.unwrap_or_default());
                let loss = if crits.binary_search(&cell).is_ok() { self.rules.critical_loss(loss) } else { loss };
                (loss < person.health).then(|| Person { health: person.health - loss, ..person })
            });
        }
    }

    fn infect_at_random(&mut self, cases: u64) {
        self.start_illnesses(self.select(Purpose::Infect, &self.susceptible(), Selection::WithoutReplacement(cases)));
    }

    fn vaccinate(&mut self, p: f64) {
        for cell in self.select(Purpose::Vaccinate, &self.susceptible(), Selection::Bernoulli(p)) {
            self.enter_state(cell, self.rules.protected_state(), Delays::default());
        }
    }

    fn start_illnesses(&mut self, mut cells: Vec<usize>) {
        cells.dedup();
        self.totals.today.infections += cells.len() as u64;
        for cell in cells {
            let delays = self.day.polar_point(Purpose::Delays, cell as u32).delays(&self.rules);
            self.enter_state(cell, State::Incubating, delays);
        }
    }

    /// Starts an illness or a period of immunity for the person in `cell`.
    fn enter_state(&mut self, cell: usize, state: State, delays: Delays) {
        if let Some(person) = &mut self.grid[cell] {
            let draw = || self.day.polar_point(Purpose::Defense, cell as u32).defense(&self.rules);
            let defense = Some(person.defense.unwrap_or_else(draw));
            *person = Person { state, since: self.day.number, delays, defense, ..*person };
        }
    }

    /// The selected entries of `cells`, sorted. A cell that is listed several times in a row is that many candidates.
    fn select(&self, purpose: Purpose, cells: &[usize], selection: Selection) -> Vec<usize> {
        let site = self.day.site(purpose);
        let priority = |(nth, &cell): (u32, &usize)| Priority::new(site.block(cell as u32, nth)[0], cell as u32);
        let mut priorities: Vec<_> = cells.chunk_by(usize::eq).flat_map(|same| (0..).zip(same).map(priority)).collect();
        match selection {
            Selection::Bernoulli(p) => priorities.retain(|&priority| Some(priority) <= Priority::cutoff(p)),
            Selection::WithoutReplacement(count) => {
                priorities.sort_unstable();
                priorities.truncate(count as usize);
            }
        }
        let mut cells: Vec<_> = priorities.into_iter().map(|priority| priority.cell() as usize).collect();
        cells.sort_unstable();
        cells
    }

    fn cells_where(&self, wanted: impl Fn(&Person) -> bool) -> Vec<usize> {
        (0..self.grid.len()).filter(|&cell| self.grid[cell].as_ref().is_some_and(&wanted)).collect()
    }

    fn susceptible(&self) -> Vec<usize> {
        self.cells_where(|person| person.state == State::Susceptible)
    }

    fn neighbors(&self, cell: usize) -> impl Iterator<Item = usize> {
        let size = self.rules.size;
        Geometry { size, torus: true, moore: true }.neighbors(size.cell(cell as u64)).map(move |cell| size.index(cell))
    }

    fn report_day(&mut self, tally: &mut Tally) {
        let mut counts = StateCounts::default();
        for person in self.grid.iter_mut().flatten() {
            counts.by_state[person.state as usize] += 1;
            counts.changed += u64::from(person.state != person.previous_state);
            counts.health += u64::from(person.health);
            person.previous_state = person.state;
        }
        self.totals.report_day(self.rules.people, counts, tally);
    }
}

impl People for Reference {
    fn size(&self) -> Size {
        self.rules.size
    }

    fn count(&self, states: StateSet) -> u64 {
        self.cells_where(|person| states.contains(person.state as usize)).len() as u64
    }

    fn is_in(&self, cell: Cell, states: StateSet) -> bool {
        self.grid[self.rules.size.index(cell)].is_some_and(|person| states.contains(person.state as usize))
    }

    fn can_enter(&self, _: StateSet) -> bool {
        true
    }
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let (rules, day) = (self.initial_rules, Day { seed, number: 0 });
        let (layout, occupied) = (StripLayout::new(rules.size.width), initial_occupancy(day, &rules));
        *self = Self::new(&rules, day);
        self.grid.extend((0..rules.size.cells()).map(|cell| {
            let (row, column) = layout.locate(cell as u32);
            let is_occupied = occupied[layout.word_index(row, column) as usize] >> column.bit() & 1 == 1;
            is_occupied.then_some(Person { health: FULL, ..Person::default() })
        }));
        self.infect_at_random(rules.initial_infected);
        self.report_day(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.day.number = step;
        self.heal();
        self.move_people();
        self.infect();
        self.damage();
        self.infect_at_random(actions.infect);
        self.vaccinate(actions.vaccinate);
        for campaign in &actions.campaigns {
            let cells = Selector::default().choose(campaign, self, self.day.seed, step);
            for &cell in &cells {
                self.enter_state(self.rules.size.index(cell), self.rules.protected_state(), Delays::default());
            }
            tally.moved.push(cells.len() as u64);
        }
        self.report_day(tally);
    }

    fn set(&mut self, params: &Params) {
        self.rules = Rules::read(params);
    }

    fn paint(&self, (top, left): (usize, usize), mut window: ArrayViewMut2<'_, u8>) {
        for ((y, x), look) in window.indexed_iter_mut() {
            let person = self.grid[(top + y) * self.rules.size.width + left + x];
            *look = person.map_or(State::FREE, |person| person.state as u8);
        }
    }

    fn for_each_shade(&self, visit: &mut dyn FnMut(Cell, f64)) {
        for (cell, person) in self.rules.size.in_reading_order().zip(&self.grid) {
            if let Some(person) = person.filter(|person| person.health < FULL) {
                visit(cell, f64::from(person.health) / f64::from(FULL));
            }
        }
    }

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let (mut chosen, width) = (self.susceptible(), self.rules.size.width);
        chosen.retain(|cell| cells.binary_search(&(cell / width, cell % width)).is_ok());
        self.start_illnesses(chosen);
        // The day is already reported, so these infections must not count among tomorrow's changes.
        self.grid.iter_mut().flatten().for_each(|person| person.previous_state = person.state);
        self.totals.report_late_infections(counts);
    }

    fn copy(&self) -> Option<Box<dyn Simulation>> {
        Some(Box::new(self.clone()))
    }

    fn reseed(&mut self, _: u64, seed: Seed) {
        self.day.seed = seed;
        for (cell, person) in (0..).zip(&mut self.grid) {
            if let Some(person) = person.as_mut().filter(|person| person.state.is_ill()) {
                let elapsed = (self.day.number - person.since) as u32;
                person.delays = self.day.redraw_delays(&self.rules, cell, person.state, elapsed, person.delays);
            }
        }
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.totals.run_outputs());
    }
}
