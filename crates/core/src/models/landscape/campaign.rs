//! Choosing the hosts that a campaign moves. [`crate::campaign`] gives the law.
//!
//! A ring lists its cells and picks a binomial share of each. Without a ring, cells are taken tier by tier of the
//! priority. If few hosts are wanted from a large ring or tier, random hosts are probed, so the cost follows the capacity.

use std::collections::BTreeMap;

use super::{
    cell_set::{CellSet, CellWord},
    discs::Discs,
    hosts::{Context, Group, Hosts},
    population::Position,
};
use crate::{
    Size,
    campaign::{Campaign, ring::Disc},
    random::Draws,
    state_set::StateSet,
};

/// A probe takes about as long as looking at this many listed cells.
const PROBE_COST: f64 = 8.0;

/// Working memory, and the result of the latest choice.
#[derive(Default)]
pub struct Choice {
    set: CellSet,
    ring: CellSet,
    cells: Vec<Position>,
    /// Groups with their states, from which the chosen are still to be taken.
    picked: Vec<(usize, Group)>,
    /// The centres of the ring.
    centers: Vec<CellWord>,
    /// By the campaign's number.
    emptied: Vec<Emptied>,
    /// By state. A cell has at most one group in each.
    pub chosen: Vec<Vec<Group>>,
    /// If every eligible host of a ring is chosen, the disc around each centre. `chosen` is then empty.
    whole_disc: Option<Disc>,
}

impl Choice {
    /// The discs in which every eligible host is chosen.
    pub fn whole_discs(&self, size: Size) -> Option<Discs<'_>> {
        self.whole_disc.as_ref().map(|disc| Discs { centers: &self.centers, disc, size })
    }

    /// Call this when a run starts, and when hosts are moved between two steps.
    pub fn forget(&mut self) {
        self.emptied.iter_mut().for_each(Emptied::clear);
    }
}

/// What is known from a campaign's earlier rings.
#[derive(Default)]
struct Emptied {
    /// The cells that have no eligible host.
    cells: CellSet,
    /// The centres of discs that have none.
    centers: CellSet,
    radius: f64,
    /// The step up to which this holds.
    step: u64,
}

impl Emptied {
    fn clear(&mut self) {
        self.cells.clear();
        self.centers.clear();
    }
}

/// How many hosts of a cell and state have been probed, and where the chosen ones among them are listed.
struct Probed {
    hosts: u32,
    group: usize,
}

type ProbedHosts = BTreeMap<(usize, Position), Probed>;

pub struct Chooser<'a, H> {
    pub context: &'a Context,
    pub hosts: &'a mut H,
    /// The hosts in each state.
    pub totals: &'a [u64],
    pub campaign: &'a Campaign,
    /// The step, if no host can have entered the campaign's `from` states since the step before.
    pub step_without_entries: Option<u64>,
    pub draws: &'a mut Draws,
    pub choice: &'a mut Choice,
}

impl<H: Hosts> Chooser<'_, H> {
    /// Fills in the [`Choice`]. The first `exhausted` tiers are known to have no eligible host. Returns how many are
    /// known to have none after this.
    pub fn choose(&mut self, exhausted: usize) -> usize {
        let (campaign, population) = (self.campaign, self.context.population());
        self.choice.chosen.resize(self.totals.len(), Vec::new());
        self.choice.chosen.iter_mut().for_each(Vec::clear);
        self.choice.whole_disc = None;
        let eligible = campaign.from.total(self.totals);
        let has_no_center = campaign.around.is_some_and(|(around, _)| around.total(self.totals) == 0);
        if eligible == 0 || campaign.capacity == 0 || campaign.chance == 0.0 || has_no_center {
            return exhausted;
        }
        let sides = self.context.rules.cell_sides;
        let ring = campaign.around.map(|around| (around, Disc::new(population.size, false, around.1, sides)));
        if let Some((around, disc)) = ring.filter(|(_, disc)| !disc.covers_grid()) {
            self.take_ring(around, disc);
            return exhausted;
        }
        campaign.from.iter().for_each(|state| self.hosts.start_counting(self.context, state));
        if campaign.region.is_none() && campaign.priority.is_none() {
            let picked = self.draws.binomial(eligible, campaign.chance);
            self.take_tier(None, picked.min(campaign.capacity), 1.0);
        } else if eligible < population.size.cells() / 64 {
            self.take_tier(None, campaign.capacity, campaign.chance);
        } else {
            return self.take_tiers(exhausted);
        }
        exhausted
    }

    /// Successive rings overlap, so the cells that are known to be empty are skipped. That changes no result.
    fn take_ring(&mut self, (around, radius): (StateSet, f64), disc: Disc) {
        let (campaign, size) = (self.campaign, self.context.population().size);
        let mut emptied = std::mem::take(&mut self.choice.emptied);
        emptied.resize_with(emptied.len().max(campaign.number + 1), Default::default);
        let known = &mut emptied[campaign.number];
        let still_holds = self.step_without_entries == Some(known.step + 1) && radius == known.radius;
        if !still_holds {
            known.clear();
        }
        (known.step, known.radius) = (self.step_without_entries.unwrap_or(u64::MAX - 1), radius);
        let infects = campaign.from.iter().any(|from| self.context.rules.shared.is_infection(from, campaign.to));
        let takes_all = campaign.chance >= 1.0 && campaign.capacity >= campaign.from.total(self.totals) && !infects;
        self.choice.centers.clear();
        if takes_all && still_holds {
            self.list_new_centers(around, known.centers.fit(size));
        } else {
            self.mark_cells(around);
            self.choice.set.drain_into(&mut self.choice.centers);
        }
        match takes_all {
            true => self.choice.whole_disc = Some(disc),
            false => self.take_from_ring(&disc, known.cells.fit(size)),
        }
        self.choice.emptied = emptied;
    }

    fn list_new_centers(&mut self, around: StateSet, known: &mut CellSet) {
        let centers = &mut self.choice.centers;
        for state in around.iter() {
            self.hosts.for_each_cell(self.context, state, |cell| {
                if known.insert(cell) {
                    centers.push(CellWord::of(cell));
                }
            });
        }
    }

    fn take_from_ring(&mut self, disc: &Disc, empty: &mut CellSet) {
        let (campaign, size) = (self.campaign, self.context.population().size);
        let mut ring = std::mem::take(&mut self.choice.ring);
        ring.fit(size);
        Discs { centers: &self.choice.centers, disc, size }.for_each_word(|word| ring.insert_word(word));
        campaign.from.iter().for_each(|state| self.hosts.start_counting(self.context, state));
        let (mut probed, mut room) = (BTreeMap::new(), campaign.capacity);
        if campaign.priority.is_none() {
            let cells = ring.len() as f64;
            let share = cells / size.cells() as f64;
            room -= self.probe_if_quicker(room, share, cells, campaign.chance, &mut probed, |at| ring.contains(at));
        }
        if room > 0 {
            ring.list(Some(empty), &mut self.choice.cells);
            self.choice.cells.retain(|&position| {
                let has_hosts = campaign.from.iter().any(|state| self.hosts.count(self.context, state, position) > 0);
                if !has_hosts {
                    empty.insert(position);
                }
                has_hosts
            });
            self.take_from_cells(room, campaign.chance, &probed);
        }
        ring.clear();
        self.choice.ring = ring;
    }

    fn take_tiers(&mut self, mut exhausted: usize) -> usize {
        let (campaign, mut room) = (self.campaign, self.campaign.capacity);
        let tier = |number: usize| match &campaign.priority {
            Some(priority) => priority.ranking().tier(number),
            None => campaign.region.as_ref().filter(|_| number == 0).map(|region| region.ranking().above_zero()),
        };
        for (number, cells) in (exhausted..).map_while(|number| Some((number, tier(number)?))) {
            let (taken, is_empty) = self.take_tier(Some(cells), room, campaign.chance);
            exhausted += usize::from(is_empty && number == exhausted);
            room -= taken;
            if room == 0 {
                break;
            }
        }
        exhausted
    }

    /// Takes up to `room` hosts from the cells with these indices in reading order, or else from the whole grid. Returns
    /// how many it took, and whether no eligible host is known to be left there.
    fn take_tier(&mut self, tier: Option<&[u32]>, room: u64, chance: f64) -> (u64, bool) {
        let (campaign, population) = (self.campaign, self.context.population());
        let (eligible, mut probed, mut taken) = (campaign.from.total(self.totals), BTreeMap::new(), 0);
        if tier.is_some() || campaign.priority.is_none() {
            let cells = tier.map_or(eligible.min(population.occupied.len() as u64), |cells| cells.len() as u64) as f64;
            let first = tier.and_then(|cells| cells.first());
            let priority = first.map_or(0.0, |&first| campaign.priority_of(population.size.cell(first.into())));
            let is_in_tier = |position: Position| campaign.priority_of(position.cell()) == priority;
            taken = self.probe_if_quicker(room, 1.0, cells, chance, &mut probed, is_in_tier);
        }
        if taken == room {
            return (taken, false);
        }
        match tier {
            Some(cells) => {
                self.choice.cells.extend(cells.iter().map(|&at| Position::of(population.size.cell(at.into()))))
            }
            None => {
                self.mark_cells(campaign.from);
                self.choice.set.list(None, &mut self.choice.cells);
                self.choice.set.clear();
            }
        }
        let (rest, took_all) = self.take_from_cells(room - taken, chance, &probed);
        (taken + rest, took_all && probed.is_empty())
    }

    /// Probes for `room` hosts in the cells that are included, unless listing so many `cells` is likely to be quicker.
    /// They hold about this `share` of the eligible hosts. Returns how many it took, which may be too few.
    fn probe_if_quicker(
        &mut self,
        room: u64,
        share: f64,
        cells: f64,
        chance: f64,
        probed: &mut ProbedHosts,
        is_included: impl Fn(Position) -> bool,
    ) -> u64 {
        let (eligible, mut taken) = (self.campaign.from.total(self.totals) as f64, 0);
        let expected = room as f64 * self.context.population().total as f64 / (eligible * share * chance);
        let probes = if 2.0 * PROBE_COST * expected < cells { cells / PROBE_COST } else { 0.0 };
        for _ in 0..probes as u64 {
            if taken == room {
                break;
            }
            taken += u64::from(self.probe(chance, probed, &is_included));
        }
        taken
    }

    /// Looks at a random host, and returns whether it was eligible, not seen before, and picked.
    fn probe(&mut self, chance: f64, probed: &mut ProbedHosts, is_included: impl Fn(Position) -> bool) -> bool {
        let (campaign, population) = (self.campaign, self.context.population());
        let (position, mut slot) = population.locate(self.draws.below(population.total));
        if !campaign.is_in_region(position.cell()) || !is_included(position) {
            return false;
        }
        for state in campaign.from.iter() {
            let seen = probed.get(&(state, position)).map_or(0, |probed| probed.hosts);
            let unseen = self.hosts.count(self.context, state, position) - seen;
            if slot < unseen {
                let chosen = &mut self.choice.chosen[state];
                let entry = probed.entry((state, position)).or_insert_with(|| {
                    chosen.push(Group { position, hosts: 0 });
                    Probed { hosts: 0, group: chosen.len() - 1 }
                });
                let is_picked = chance >= 1.0 || self.draws.uniform() < chance;
                entry.hosts += 1;
                chosen[entry.group].hosts += u32::from(is_picked);
                return is_picked;
            }
            slot -= unseen;
        }
        false
    }

    /// Fills [`Choice::set`] with the cells that have a host in these states.
    fn mark_cells(&mut self, states: StateSet) {
        let set = self.choice.set.fit(self.context.population().size);
        states
            .iter()
            .for_each(|state| self.hosts.for_each_cell(self.context, state, |position| _ = set.insert(position)));
    }

    /// Picks among the hosts of the listed cells that were not probed, and takes the best up to `room`. Returns their
    /// number, and whether that was every eligible host.
    fn take_from_cells(&mut self, room: u64, chance: f64, probed: &ProbedHosts) -> (u64, bool) {
        let (campaign, Choice { cells, picked, chosen, .. }) = (self.campaign, &mut *self.choice);
        let (mut eligible, mut total) = (0, 0);
        cells.retain(|position| campaign.is_in_region(position.cell()));
        for state in campaign.from.iter() {
            for &position in &*cells {
                let seen =
                    if probed.is_empty() { 0 } else { probed.get(&(state, position)).map_or(0, |probed| probed.hosts) };
                let unseen = u64::from(self.hosts.count(self.context, state, position) - seen);
                let hosts = self.draws.binomial(unseen, chance);
                (eligible, total) = (eligible + unseen, total + hosts);
                picked.extend((hosts > 0).then_some((state, Group { position, hosts: hosts as u32 })));
            }
        }
        cells.clear();
        if total > room {
            keep_best(campaign, picked, room, self.draws);
        }
        for (state, group) in picked.drain(..).filter(|(_, group)| group.hosts > 0) {
            match if probed.is_empty() { None } else { probed.get(&(state, group.position)) } {
                Some(probed) => chosen[state][probed.group].hosts += group.hosts,
                None => chosen[state].push(group),
            }
        }
        (total.min(room), total.min(room) == eligible)
    }
}

/// Reduces the `picked` to `room` hosts: by priority, and then at random.
fn keep_best(campaign: &Campaign, picked: &mut [(usize, Group)], mut room: u64, draws: &mut Draws) {
    if let [(_, only)] = picked {
        only.hosts = room as u32;
        return;
    }
    let priority = |(_, group): &(usize, Group)| campaign.priority_of(group.position.cell());
    picked.sort_by(|a, b| priority(b).total_cmp(&priority(a)));
    let mut sizes = Vec::new();
    for tied in picked.chunk_by_mut(|a, b| priority(a) == priority(b)) {
        sizes.clear();
        sizes.extend(tied.iter().map(|(_, group)| if room > 0 { group.hosts } else { 0 }));
        draws.choose_among(&mut sizes, room);
        for ((_, group), &hosts) in tied.iter_mut().zip(&sizes) {
            (group.hosts, room) = (hosts, room - u64::from(hosts));
        }
    }
}
