//! Forcing: a factor on a parameter that changes from step to step.

use xxhash_rust::xxh3::xxh3_64;

use crate::{Column, ColumnType, Params, Scenario, Schema, Seed, Value, expression::Formula, random::driver_purpose};

/// How a factor changes with time.
#[derive(Clone, Debug)]
pub enum Factor {
    /// A formula of the parameters and `t`.
    Formula(Formula),
    /// Each row's time and factor, by ascending time. A factor holds until the next row, and is 1 before the first.
    /// A time is a step or, if `is_dated`, a day as in [`Scenario::day_of_step_zero`](crate::Scenario).
    #[allow(missing_docs)]
    Table { rows: Vec<(i64, f64)>, is_dated: bool },
    /// A factor that starts at 1, and is multiplied by exp(`sd` × a standard normal) once in `every` steps.
    #[allow(missing_docs)]
    RandomWalk { sd: Formula, every: u64 },
}

#[derive(Clone, Debug)]
pub struct Forcing {
    /// The position of the forced parameter.
    pub param: usize,
    pub factor: Factor,
    /// The place of a random walk's draws. It comes from the parameter's name, so other forcing does not change it.
    place: u32,
    /// How many random walks are on parameters whose names come earlier.
    pub walk_number: usize,
    /// Whether the factor uses the forced parameter itself, which it then sees unforced.
    is_recursive: bool,
    /// The canonical text of the factor, with a hash in place of a table.
    canonical: String,
}

impl Factor {
    /// The positions of the parameters that the factor uses.
    pub(crate) fn params(&self) -> impl Iterator<Item = usize> {
        let formula = match self {
            Self::Formula(formula) | Self::RandomWalk { sd: formula, .. } => Some(formula),
            Self::Table { .. } => None,
        };
        formula.into_iter().flat_map(Formula::params)
    }
}

impl Forcing {
    /// Orders the factors by name, except that each follows those of the parameters it uses.
    pub(super) fn in_order(mut left: Vec<(usize, Factor)>, schema: &Schema) -> Result<Vec<Self>, usize> {
        left.sort_by_key(|(param, _)| &schema.params[*param].name);
        let is_walk = |(_, factor): &&(usize, Factor)| matches!(factor, Factor::RandomWalk { .. });
        let (walks, mut ordered): (Vec<_>, _) =
            (left.iter().filter(is_walk).map(|(param, _)| *param).collect(), Vec::new());
        while let Some(&(first, _)) = left.first() {
            let is_waiting = |used: usize| left.iter().any(|(param, _)| *param == used);
            let is_ready =
                |(own, factor): &(usize, Factor)| factor.params().all(|used| used == *own || !is_waiting(used));
            let (param, factor) = left.remove(left.iter().position(is_ready).ok_or(first)?);
            let canonical = match &factor {
                Factor::Formula(formula) => formula.canonical(),
                Factor::RandomWalk { sd, every } => format!("random walk of {} every {every}", sd.canonical()),
                Factor::Table { rows, .. } => {
                    let bytes = rows.iter().flat_map(|(step, factor)| [step.to_le_bytes(), factor.to_le_bytes()]);
                    format!("table {}", xxh3_64(bytes.collect::<Vec<_>>().as_flattened()))
                }
            };
            let (place, is_recursive) =
                (xxh3_64(schema.params[param].name.as_bytes()) as u32, factor.params().any(|used| used == param));
            let walk_number = walks.iter().position(|&walk| walk == param).unwrap_or(0);
            ordered.push(Self { param, factor, place, walk_number, is_recursive, canonical });
        }
        Ok(ordered)
    }

    pub fn column_name(&self, schema: &Schema) -> String {
        format!("{}.value", schema.params[self.param].name)
    }

    pub fn column(&self, schema: &Schema) -> Column {
        let meaning = format!("The value of `{}` in this step, with its forcing.", schema.params[self.param].name);
        Column::new(&self.column_name(schema), ColumnType::Real, &meaning)
    }

    pub fn canonical(&self, schema: &Schema) -> String {
        format!("{} * {}", schema.params[self.param].name, self.canonical)
    }

    /// Whether the factor is 0 from this step on.
    pub fn has_ceased(&self, step: u64, day_of_step_zero: i64) -> bool {
        let Factor::Table { rows, is_dated } = &self.factor else { return false };
        let now = step as i64 + if *is_dated { day_of_step_zero } else { 0 };
        rows.last().is_some_and(|&(last, factor)| factor == 0.0 && last <= now)
    }

    /// The factor in `step`. `walk` is the logarithm of a random walk's factor, which is updated.
    #[inline]
    pub fn factor_at(
        &self,
        scenario: &Scenario,
        params: &Params,
        walk: &mut f64,
        seed: Seed,
        step: u64,
    ) -> Result<f64, String> {
        let checked = |formula: &Formula, what: &str| match formula.at(params, step) {
            value @ 0.0..f64::INFINITY => Ok(value),
            value => Err(refusal(what, &params.schema().params[self.param].name, formula, value)),
        };
        match &self.factor {
            Factor::Formula(formula) => checked(formula, "factor"),
            Factor::Table { rows, is_dated } => {
                let now = if *is_dated { scenario.day_of_step_zero() } else { 0 } + step as i64;
                Ok(rows[..rows.partition_point(|row| row.0 <= now)].last().map_or(1.0, |row| row.1))
            }
            Factor::RandomWalk { sd, every } => {
                if step > 1 && (step - 1).is_multiple_of(*every) {
                    let known = scenario.past().and_then(|past| past.walk_normal(self.walk_number, step, *every));
                    let normal = known
                        .unwrap_or_else(|| seed.site(driver_purpose::RANDOM_WALK, step).sequence(self.place).normal());
                    *walk += checked(sd, "`random_walk`")? * normal;
                }
                Ok(libm::exp(*walk).min(f64::MAX))
            }
        }
    }
}

#[cold]
fn refusal(what: &str, name: &str, formula: &Formula, value: f64) -> String {
    let problem =
        if value.is_finite() { format!("is {value}, but cannot be negative") } else { "is not a number".into() };
    format!("the {what} on `{name}`, \"{formula}\", {problem}")
}

/// The forcing of one run.
#[derive(Clone, Default)]
pub struct ForcingState {
    /// For each [`Forcing`], the logarithm of its random walk.
    walks: Vec<f64>,
    /// The parameters that get a factor, in the order of the factors.
    targets: Vec<Target>,
}

#[derive(Clone, Copy)]
struct Target {
    forcing: usize,
    param: usize,
    /// The value after the interventions, not yet clipped.
    unforced: f64,
}

impl ForcingState {
    pub fn restart(&mut self, schema: &Schema) {
        self.walks.clear();
        self.walks.resize(schema.study.forcing.len(), 0.0);
    }

    /// Takes the values that the factors multiply. `followers` pairs each scaled parameter with one that it follows,
    /// whose factor it shares unless it has its own.
    pub fn rebase(&mut self, unclipped: &Params, followers: &[(usize, usize)]) {
        let all = &unclipped.schema().study.forcing;
        self.targets.clear();
        for (forcing, &Forcing { param: forced, .. }) in all.iter().enumerate() {
            let shares = |&&(follower, source): &&(usize, usize)| {
                source == forced && all.iter().all(|other| other.param != follower)
            };
            let params = [forced].into_iter().chain(followers.iter().filter(shares).map(|pair| pair.0));
            self.targets.extend(params.map(|param| Target { forcing, param, unforced: unclipped.number_at(param) }));
        }
    }

    /// Gives the forced parameters their values for `step`, and returns whether any has changed.
    #[inline]
    pub fn apply(&mut self, scenario: &Scenario, params: &mut Params, seed: Seed, step: u64) -> Result<bool, String> {
        let (schema, mut factor, mut has_changed) = (scenario.schema(), 1.0, false);
        for &Target { forcing: index, param, unforced } in &self.targets {
            let (forcing, domain) = (&schema.study.forcing[index], &schema.params[param].domain);
            let before = params.number_at(param);
            if param == forcing.param {
                if forcing.is_recursive {
                    params.put(param, Value::Real(domain.clip(unforced)));
                }
                factor = forcing.factor_at(scenario, params, &mut self.walks[index], seed, step)?;
            }
            params.put(param, Value::Real(domain.clip((unforced * factor).clamp(f64::MIN, f64::MAX))));
            has_changed |= params.number_at(param) != before;
        }
        Ok(has_changed)
    }
}
