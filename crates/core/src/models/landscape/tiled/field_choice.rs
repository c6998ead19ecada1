//! Choosing the rules that use a [field](super::field) in a step, and setting up their fields.

use std::sync::OnceLock;

use super::{
    Tiled,
    cell_count::CellCount,
    contacts::Transmission,
    field::{Field, SourcePlanes},
};
use crate::{
    Backend,
    models::{
        definition::{KernelKind, Mixing},
        landscape::{
            convolution::{Convolution, Plane, Pyramid, Window},
            hosts::{Hosts, Step},
            population::{Population, Source},
            rules::Rules,
            stream::Purpose,
        },
    },
};

/// An emptier map would seldom gain from a field, so it needs no memory for one.
const MIN_HOSTS_PER_CELL: f64 = 2.0;
/// Rough times in nanoseconds: for each product of a convolution, for each cell of a field, and for a cell's binomial.
const PRODUCT_COST: f64 = 0.035;
const CELL_COST: f64 = 0.5;
const BINOMIAL_COST: f64 = 2.0;
/// A typical convolution's products for each cell.
const USUAL_PRODUCTS: f64 = 150.0;

fn are_allowed(source: &Source) -> bool {
    source.total() >= MIN_HOSTS_PER_CELL * source.size.cells() as f64
}

/// A rule has up to three planes: its sources, their shares, and all coarser grids together.
pub fn memory(rules: &Rules) -> u64 {
    let planes = if are_allowed(&rules.source) { 3 * rules.contacts.iter().flatten().count() } else { 0 };
    planes as u64 * Plane::bytes(rules.source.size)
}

/// The tables of one kernel. Each is built when it is first needed.
#[derive(Default)]
pub struct FieldTables {
    convolution: OnceLock<Option<Convolution>>,
    /// 1 / Σₖ Nₖ Kⱼₖ for each cell j that has hosts.
    shares: OnceLock<Plane>,
}

impl<'a> Transmission<'a> {
    /// `None` for a local kernel too, whose field is just its sources.
    fn convolution(&self, backend: Backend) -> Option<&'a Convolution> {
        let new = || Convolution::new(self.contact.kernel, self.population.size, backend);
        self.contact.kernel.is_spatial().then(|| get_or_race(&self.tables.field.convolution, new).as_ref())?
    }

    /// The time that a field saves over scattering, before the cost of the binomials.
    fn saving(&self, scattering_cost: f64, backend: Backend) -> f64 {
        let (cells, kernel) = (cells_with_overhead(self.population), self.contact.kernel);
        let saving = scattering_cost - cells * CELL_COST;
        match kernel.kind {
            KernelKind::Local => saving,
            KernelKind::Global => 0.0,
            // No convolution is built until it is likely to be used.
            _ if saving < cells * USUAL_PRODUCTS * PRODUCT_COST => 0.0,
            _ => self.convolution(backend).map_or(0.0, |convolution| saving - convolution.products() * PRODUCT_COST),
        }
    }

    fn shares(&self, backend: Backend) -> &'a Plane {
        get_or_race(&self.tables.field.shares, || {
            let size = self.population.size;
            let ([mut hosts, mut shares], rows) = ([size; 2].map(Plane::new), self.population.hosts.chunks(size.width));
            for (y, counts) in rows.clone().enumerate() {
                hosts.row_mut(y).iter_mut().zip(counts).for_each(|(hosts, &count)| *hosts = count as f32);
            }
            match self.convolution(backend) {
                Some(convolution) => convolution.apply(backend, &hosts, &mut Pyramid::default(), &mut shares),
                None => shares = hosts,
            }
            for (y, counts) in rows.enumerate() {
                let cells = shares.row_mut(y).iter_mut().zip(counts);
                cells.for_each(|(sum, &count)| *sum = if count > 0 { 1.0 / *sum } else { 0.0 });
            }
            shares
        })
    }
}

/// Like [`OnceLock::get_or_init`], but threads that come at the same time each build the value. So `new` may use the
/// thread pool, whose threads would otherwise be blocked on this very lock.
fn get_or_race<T>(cell: &OnceLock<T>, new: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = new();
        cell.get_or_init(|| value)
    })
}

/// The cells, with an allowance for the fixed costs of each row and of the whole grid.
fn cells_with_overhead(population: &Population) -> f64 {
    ((population.size.width + 32) * population.size.height + 2048) as f64
}

/// Whether it makes no difference which fires, of these two rules and those between them.
fn are_interchangeable(step: &Step<'_>, earlier: usize, later: usize) -> bool {
    let rules = &step.context.rules;
    let effect = |rule: usize| {
        (
            step.transitions[rule].from,
            step.transitions[rule].to,
            rules.timings[rule],
            rules.shared.program.counters[rule],
        )
    };
    (earlier..later).all(|rule| effect(rule) == effect(later))
}

impl<C: CellCount> Tiled<C> {
    /// Removes the rules that are quicker by a field from `rules`, which have their costs of scattering, and returns the fields.
    pub(super) fn make_fields<'a>(
        &mut self,
        step: &Step<'a>,
        rules: &mut Vec<(Transmission<'a>, f64)>,
    ) -> Vec<Field<'a>> {
        if !are_allowed(&step.context.rules.source) {
            return Vec::new();
        }
        let (backend, mut fields, mut done) = (step.context.backend, Vec::new(), Vec::new());
        for group in rules.chunk_by(|(a, _), (b, _)| are_interchangeable(step, a.rule, b.rule)) {
            let savings = group.iter().map(|(rule, cost)| (rule, rule.saving(*cost, backend)));
            let savings: Vec<_> = savings.filter(|&(_, saving)| saving > 0.0).collect();
            let binomials = cells_with_overhead(step.context.population()) * BINOMIAL_COST;
            if savings.iter().map(|(_, saving)| saving).sum::<f64>() > binomials {
                let fired_as = group[0].0.rule;
                for (transmission, _) in savings {
                    fields.push(self.make_field(step, transmission, fired_as));
                    done.push(transmission.rule);
                }
            }
        }
        rules.retain(|(transmission, _)| !done.contains(&transmission.rule));
        fields
    }

    fn make_field<'a>(&mut self, step: &Step<'a>, transmission: &Transmission<'a>, fired_as: usize) -> Field<'a> {
        let (&Transmission { rule, contact, population, .. }, backend) = (transmission, step.context.backend);
        contact.sources.iter().for_each(|&(state, _)| self.start_counting(step.context, state));
        for number in 0..self.index_of.len() as u32 {
            if self.tiling.hosts_of(population, self.tiling.bounds(number).0) > 0 {
                self.touch(step, number);
            }
        }
        let mut field = Field {
            rule,
            fired_as,
            contact,
            most_weight: contact.sources.iter().fold(0.0, |most, &(_, weight)| weight.max(most)),
            shares: (contact.mixing == Mixing::Frequency).then(|| transmission.shares(backend)),
            convolved: None,
        };
        field.convolved = transmission.convolution(backend).map(|convolution| {
            let spare = self.spare_sources.0.pop();
            let mut sources = spare
                .unwrap_or_else(|| SourcePlanes { plane: Plane::new(population.size), pyramid: Pyramid::default() });
            sources.plane.for_each_band(
                backend,
                #[inline(always)]
                |band| self.fill_band(step, &field, band),
            );
            convolution.prepare(backend, &sources.plane, &mut sources.pyramid);
            (convolution, sources)
        });
        field
    }

    #[inline(always)]
    fn fill_band(&self, step: &Step<'_>, field: &Field<'_>, mut band: Window<'_>) {
        for y in band.rows.clone() {
            let mut draws = step.draws(Purpose::Spread(field.rule), y as u32);
            band.row(y).fill(0.0);
            for (first, strengths) in self.tiling.split_row(y, band.row(y)) {
                if let Some(tile) = self.tiles.get(self.index_of[self.tiling.tile_of(first) as usize] as usize) {
                    field.find_strengths(tile, first, strengths, &mut draws);
                }
            }
        }
    }
}
