//! `walkers` as plain loops over cells. This is the definition that the tuned back ends must equal to the bit.

use ndarray::ArrayViewMut2;

use super::{
    fold::Fold,
    ledger::{Census, Events, Ledger},
    lottery::{Pool, Ticket, Winners},
    placement::starting_cells,
    rules::{FULL, Movement, Rules, State},
    stream::{Course, Day, Purpose},
};
use crate::{Actions, Params, Seed, Simulation, Tally, Value, geometry::Geometry};

#[derive(Clone, Copy)]
struct Person {
    state: State,
    yesterday: State,
    health: u32,
    /// Drawn when they first catch it or are vaccinated. Until then it makes no difference.
    defense: Option<u32>,
    /// The day on which they last caught it or became immune.
    since: u64,
    course: Course,
}

/// A product of millionths, rounded down.
fn times(a: u32, b: u32) -> u32 {
    (u64::from(a) * u64::from(b) / u64::from(FULL)) as u32
}

pub fn memory(rules: &Rules) -> u64 {
    /// Four contacts a person, as cells and as tickets, in lists with room to grow.
    const LISTS: u64 = 4 * (8 + 8) * 2;
    rules.size.cells() * 2 * size_of::<Option<Person>>() as u64 + rules.people * LISTS
}

pub struct Reference {
    first_rules: Rules,
    rules: Rules,
    day: Day,
    grid: Vec<Option<Person>>,
    hit_pool: Pool,
    crit_pool: Pool,
    events: Events,
    ledger: Ledger,
}

impl Reference {
    pub fn new(rules: &Rules) -> Self {
        Self {
            first_rules: *rules,
            rules: *rules,
            day: Day::default(),
            grid: Vec::new(),
            hit_pool: Pool::default(),
            crit_pool: Pool::default(),
            events: Events::default(),
            ledger: Ledger::default(),
        }
    }

    fn heal(&mut self) {
        let (rules, today) = (self.rules, self.day.number);
        let at_the_end = |person: &Person| person.state.is_ill() && today - person.since == rules.illness_steps.into();
        for cell in self.draw_lots(Purpose::Fatal, &self.cells_of(at_the_end), Winners::ByChance(rules.p_fatal)) {
            self.grid[cell] = None;
        }
        for person in self.grid.iter_mut().flatten() {
            let days = today - person.since;
            if at_the_end(person) {
                person.defense = person.defense.map(|defense| (defense + rules.defense_per_illness).min(FULL));
                (person.state, person.since) = (rules.protected(), today);
            } else if person.state == State::Incubating && days == person.course.incubation.into() {
                person.state = State::Contagious;
            } else if person.state == State::Immune && Some(days) == rules.immune_steps.map(u64::from) {
                person.state = State::Susceptible;
            }
            let regained =
                if person.state.is_ill() { times(person.health, rules.heal_sick) } else { rules.heal_healthy };
            person.health = (person.health + regained).min(FULL);
        }
    }

    fn walk(&mut self) {
        if self.rules.movement == Movement::Still {
            return;
        }
        let morning = self.grid.clone();
        let is_contagious = |cell: usize| morning[cell].map(|person| person.state == State::Contagious);
        let (day, fold) = (self.day, Fold::new(self.rules.size.width));
        let mut movers = self.cells_of(|person| person.health >= self.rules.move_min_health);
        movers.sort_by_cached_key(|&cell| (day.turn(cell as u32, fold).priority(), day.tiebreak(cell as u32)));
        for from in movers {
            let mut open: Vec<_> = self.neighbors(from).filter(|&cell| self.grid[cell].is_none()).collect();
            if self.rules.movement == Movement::Avoid {
                let is_shunned = |&other: &usize| match is_contagious(from) {
                    Some(true) => other != from && morning[other].is_some(),
                    _ => is_contagious(other) == Some(true),
                };
                let shunned_around = |cell: usize| self.neighbors(cell).filter(is_shunned).count();
                let fewest = open.iter().map(|&cell| shunned_around(cell)).min();
                open.retain(|&cell| Some(shunned_around(cell)) == fewest);
            }
            if let Some(&to) = open.get(day.turn(from as u32, fold).pick(open.len())) {
                self.grid.swap(from, to);
            }
        }
    }

    fn infect(&mut self) {
        let is_contagious = |&cell: &usize| self.grid[cell].is_some_and(|person| person.state == State::Contagious);
        let contacts_of = |cell| self.neighbors(cell).filter(is_contagious).map(move |_| cell);
        let contacts: Vec<_> = self.susceptible().into_iter().flat_map(contacts_of).collect();
        let winners = self.hit_pool.winners(self.rules.p_infect, contacts.len());
        let hits = self.draw_lots(Purpose::Contact, &contacts, winners);
        (self.events.contacts, self.events.hits) = (contacts.len() as u64, hits.len() as u64);
        self.catch(hits);
    }

    fn damage(&mut self) {
        let today = self.day.number;
        let hurt =
            self.cells_of(|person| person.state.is_ill() && today - person.since >= person.course.damage_delay.into());
        let winners = self.crit_pool.winners(self.rules.p_crit, hurt.len());
        let crits = self.draw_lots(Purpose::Crit, &hurt, winners);
        for cell in hurt {
            self.grid[cell] = self.grid[cell].and_then(|person| {
                let loss = times(self.rules.damage, FULL - person.defense.unwrap_or_default());
                let loss = if crits.binary_search(&cell).is_ok() { self.rules.critical(loss) } else { loss };
                (loss < person.health).then(|| Person { health: person.health - loss, ..person })
            });
        }
    }

    fn infect_at_random(&mut self, cases: u64) {
        self.catch(self.draw_lots(Purpose::Infect, &self.susceptible(), Winners::Lowest(cases)));
    }

    fn vaccinate(&mut self, p: f64) {
        for cell in self.draw_lots(Purpose::Vaccinate, &self.susceptible(), Winners::ByChance(p)) {
            self.begin(cell, self.rules.protected(), Course::default());
        }
    }

    fn catch(&mut self, mut cells: Vec<usize>) {
        cells.dedup();
        self.events.infections += cells.len() as u64;
        for cell in cells {
            self.begin(cell, State::Incubating, self.day.dart(Purpose::Course, cell as u32).course(&self.rules));
        }
    }

    /// Starts an illness or an immunity for the person in `cell`.
    fn begin(&mut self, cell: usize, state: State, course: Course) {
        if let Some(person) = &mut self.grid[cell] {
            let defense =
                person.defense.or_else(|| Some(self.day.dart(Purpose::Defense, cell as u32).defense(&self.rules)));
            *person = Person { state, since: self.day.number, course, defense, ..*person };
        }
    }

    /// The cells of the winning tickets, in order. A cell holds a ticket for each time that it is listed in a row.
    fn draw_lots(&self, purpose: Purpose, cells: &[usize], winners: Winners) -> Vec<usize> {
        let site = self.day.site(purpose);
        let ticket = |(nth, &cell): (u32, &usize)| Ticket::new(site.block(cell as u32, nth)[0], cell as u32);
        let mut tickets: Vec<_> = cells.chunk_by(usize::eq).flat_map(|same| (0..).zip(same).map(ticket)).collect();
        match winners {
            Winners::ByChance(p) => tickets.retain(|&ticket| Some(ticket) <= Ticket::last_to_win(p)),
            Winners::Lowest(count) => {
                tickets.sort_unstable();
                tickets.truncate(count as usize);
            }
        }
        let mut cells: Vec<_> = tickets.into_iter().map(|ticket| ticket.cell() as usize).collect();
        cells.sort_unstable();
        cells
    }

    fn cells_of(&self, wanted: impl Fn(&Person) -> bool) -> Vec<usize> {
        (0..self.grid.len()).filter(|&cell| self.grid[cell].as_ref().is_some_and(&wanted)).collect()
    }

    fn susceptible(&self) -> Vec<usize> {
        self.cells_of(|person| person.state == State::Susceptible)
    }

    fn neighbors(&self, cell: usize) -> impl Iterator<Item = usize> {
        let size = self.rules.size;
        Geometry { size, torus: true, moore: true }.neighbors(size.cell(cell as u64)).map(move |cell| size.index(cell))
    }

    fn close_day(&mut self, tally: &mut Tally) {
        let mut census = Census::default();
        for person in self.grid.iter_mut().flatten() {
            census.by_state[person.state as usize] += 1;
            census.changed += u64::from(person.state != person.yesterday);
            census.health += u64::from(person.health);
            person.yesterday = person.state;
        }
        self.ledger.close_day(self.rules.people, census, std::mem::take(&mut self.events), tally);
    }
}

impl Simulation for Reference {
    fn reset(&mut self, seed: Seed, tally: &mut Tally) {
        let (rules, day) = (self.first_rules, Day { seed, number: 0 });
        *self = Self {
            day,
            grid: vec![None; rules.size.cells() as usize],
            hit_pool: Pool::new(rules.pool, day, Purpose::Contact),
            crit_pool: Pool::new(rules.pool, day, Purpose::Crit),
            ..Self::new(&rules)
        };
        let (fold, taken) = (Fold::new(rules.size.width), starting_cells(day, &rules));
        for (number, cell) in self.grid.iter_mut().enumerate() {
            let (row, column) = fold.locate(number as u32);
            *cell = (taken[fold.place(row, column) as usize] >> column.bit() & 1 == 1).then_some(Person {
                state: State::Susceptible,
                yesterday: State::Susceptible,
                health: FULL,
                defense: None,
                since: 0,
                course: Course::default(),
            });
        }
        self.infect_at_random(rules.initial_infected);
        self.close_day(tally);
    }

    fn step(&mut self, step: u64, actions: &Actions, tally: &mut Tally) {
        self.day.number = step;
        self.heal();
        self.walk();
        self.infect();
        self.damage();
        self.infect_at_random(actions.infect);
        self.vaccinate(actions.vaccinate);
        self.close_day(tally);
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

    fn infect_cells(&mut self, _: u64, cells: &[(usize, usize)], counts: &mut [u64]) {
        let mut chosen = self.susceptible();
        chosen
            .retain(|cell| cells.binary_search(&(cell / self.rules.size.width, cell % self.rules.size.width)).is_ok());
        self.catch(chosen);
        // The day is closed, so this is no change of tomorrow's.
        self.grid.iter_mut().flatten().for_each(|person| person.yesterday = person.state);
        std::mem::take(&mut self.events).amend(counts);
    }

    fn run_outputs(&self, row: &mut Vec<Value>) {
        row.extend(self.ledger.run_outputs());
    }
}
