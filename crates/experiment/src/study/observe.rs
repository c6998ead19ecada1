//! Reads `[[calibrate.observe]]`: each observed series, and how a run would be reported in it.

use epigrid_core::{
    Domain, Value,
    internal::{Counted, Delay, Expression, Family, Noise, Report, Scope, StudyBuilder},
};

use crate::{
    InputError,
    counts::{self, Counts, read_match},
    custom::is_valid_name,
    document::{Item, Node, Table, is_among},
    files::InputFiles,
    params::{
        distribution::{self, read_ends, read_family},
        expressions::{GivenNames, Written},
    },
};

const OWN_KEYS: [&str; 9] = ["name", "scale", "background", "delay", "noise", "dispersion", "sd", "weekday", "project"];
const MAX_SERIES: usize = 100;
const DEFAULT_BACKGROUND: f64 = 0.001;
pub(crate) const DISPERSION: &str = "dispersion";
pub(crate) const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// One `observe` table, whose expressions have not been looked up yet.
pub(super) struct Observed {
    /// The table, with the keys that it takes over from `[calibrate]`.
    node: Node,
    name: String,
    scale: Written,
    background: Written,
    /// The family, the mean and the sd, and the ends.
    delay: Option<(Family, [Written; 2], [f64; 2])>,
    /// A dispersion that is `None` is fitted.
    noise: Noise<Option<Written>>,
}

/// The `observe` tables of an experiment, if it has any.
pub(crate) fn tables(root: &Table) -> &[Node] {
    root.get("calibrate").and_then(|node| node.table("").ok()?.get("observe")).map_or(&[], Node::as_list)
}

pub(super) fn read_all(root: &Table, given: &GivenNames) -> Result<Vec<Observed>, InputError> {
    let mut all: Vec<Observed> = Vec::new();
    for node in tables(root) {
        let observed =
            Observed::read(node, root.get("calibrate").expect("it holds the table").table("calibrate")?, given)?;
        if all.iter().any(|other| other.name == observed.name) {
            return Err(node.error(format!("two series are called `{}`; give one another `name`", observed.name)));
        } else if all.len() == MAX_SERIES {
            return Err(node.error(format!("a calibration observes at most {MAX_SERIES} series")));
        }
        all.push(observed);
    }
    Ok(all)
}

impl Observed {
    fn read(node: &Node, shared: &Table, given: &GivenNames) -> Result<Self, InputError> {
        let own = node.fields("calibrate.observe", &[&counts::KEYS[..], &OWN_KEYS].concat())?;
        let has_times = own.get("date").or(own.get("step")).is_some();
        let is_inherited = |key: &str| {
            let is_replaced = has_times && is_among(key, &["date", "step"])
                || own.get("step").is_some() && is_among(key, &["date_format"]);
            (is_among(key, &counts::KEYS) || is_among(key, &["scale"])) && own.get(key).is_none() && !is_replaced
        };
        let fields =
            Table(own.0.iter().chain(shared.0.iter().filter(|entry| is_inherited(&entry.key))).cloned().collect());
        let read = |node: &Node, key| given.read(node, key, |_| false);
        let number = |number| Written { expression: Expression::number(number), origin: node.origin.clone() };
        let optional = |key| fields.get(key).map(|node| read(node, key)).transpose();

        let kind = fields
            .get("noise")
            .map_or(Ok("negbin".into()), |node| node.choice("noise", &["poisson", "negbin", "normal"]))?;
        let noise = match kind.as_str() {
            "poisson" => Noise::Poisson,
            "negbin" => Noise::NegativeBinomial(optional(DISPERSION)?),
            _ => Noise::Normal(Some(optional("sd")?.ok_or_else(|| node.error("`noise = \"normal\"` needs an `sd`"))?)),
        };
        for key in [DISPERSION, "sd"].into_iter().filter(|&key| noise.parameter().is_none_or(|(own, _)| own != key)) {
            fields.get(key).map_or(Ok(()), |node| Err(node.error(format!("`noise = \"{kind}\"` takes no `{key}`"))))?;
        }
        let delay = fields.get("delay").map(|node| match node.is_table() {
            true => {
                let kind = node.fields("delay", &distribution::KEYS)?.get("kind");
                let family =
                    kind.map_or(Ok(Family::Gamma), |kind| read_family(kind, &[Family::Gamma, Family::Lognormal]))?;
                let [mean, sd] = ["mean", "sd"].map(|key| read(node.required("delay", key)?, key));
                Ok((family, [mean?, sd?], read_ends(node, &Domain::Real(0.0, f64::INFINITY))?))
            }
            false => Ok::<_, InputError>((
                Family::Gamma,
                [read(node, "delay")?, number(0.0)],
                [f64::NEG_INFINITY, f64::INFINITY],
            )),
        });
        let name = fields.get("name").or(fields.get("count")).map_or(Ok("count"), |node| node.text("name"))?.trim();
        if let Some(node) = fields.get("name").filter(|_| !is_valid_name(name)) {
            return Err(
                node.error(format!("{name:?} cannot be a name, which has letters, digits, `_`, `-` and spaces"))
            );
        }
        Ok(Self {
            name: name.into(),
            scale: optional("scale")?.unwrap_or(number(1.0)),
            background: optional("background")?.unwrap_or(number(DEFAULT_BACKGROUND)),
            delay: delay.transpose()?,
            noise,
            node: Node { item: Item::Table(fields), origin: node.origin.clone() },
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Written> {
        let (delay, noise) = (
            self.delay.iter().flat_map(|(_, moments, _)| moments),
            self.noise.parameter().and_then(|(_, own)| own.as_ref()),
        );
        [&self.scale, &self.background].into_iter().chain(delay).chain(noise)
    }

    /// Reads the counts, and adds the parameters that are fitted without being asked for.
    fn finish(
        self,
        builder: &mut StudyBuilder,
        given: &GivenNames,
        inputs: &mut InputFiles<'_>,
    ) -> Result<(Counts, Report), InputError> {
        let (fields, name) = (self.node.table("observe")?, self.name);
        let matched = read_match(fields, builder.schema(), true)?;
        let mut counts = Counts { name: name.clone(), ..Counts::read(&self.node, matched.clone(), None, inputs)? };
        let (rows, series) = (counts.observations(), &mut counts.series);
        series.rows.retain(|row| row.count >= 0.0);
        if series.rows.is_empty() {
            return Err(self.node.error(format!("all counts of `{name}` are negative")));
        } else if let negative @ 1.. = rows - series.rows.len() {
            let noun = if negative == 1 { "correction is" } else { "corrections are" };
            counts.notes.push(format!("In `{name}`, {negative} negative {noun} left out."));
        }
        let (usual_days, row_days) =
            (series.usual_window.days().unwrap_or(1), || series.rows.iter().filter_map(|row| row.window.days()));
        let mut weekday = None;
        if let (Some(node), true) = (fields.get("weekday"), fields.flag_or("weekday", false)?) {
            if row_days().min() > Some(1) {
                return Err(node.error(format!("`weekday` applies to rows of one day, and `{name}` has none")));
            }
            let positions = WEEKDAYS.map(|day| {
                builder.add_report_param(&format!("{name}.{day}"), 1.0.into(), "The factor on this weekday's reports.")
            });
            weekday = Some(positions[0]);
        }
        let variable =
            |name: &str| Written { expression: Expression::variable(name), origin: self.node.origin.clone() };
        let own_dispersion = variable(&format!("{name}.{DISPERSION}"));
        if matches!(self.noise, Noise::NegativeBinomial(None)) {
            builder.add_report_param(
                &format!("{name}.{DISPERSION}"),
                Value::Null,
                "The dispersion of the series' noise.",
            );
        }
        let bind = |written: &Written, scope| written.bind(builder.schema(), scope, given);
        let bind_noise = |written: &Option<Written>| bind(written.as_ref().unwrap_or(&own_dispersion), Scope::Time);
        let delay = self.delay.map(|(family, [mean, sd], ends)| {
            Ok::<_, InputError>(Delay {
                family,
                mean: bind(&mean, Scope::Params)?,
                sd: bind(&sd, Scope::Params)?,
                ends,
            })
        });
        let report = Report {
            name,
            matched: bind(&variable(matched.name.strip_suffix(".value").unwrap_or(&matched.name)), Scope::Step)?,
            counted: match (matched.counts_events, series.is_cumulative) {
                (true, _) => Counted::Flow,
                (false, true) => Counted::RiseOfStock,
                (false, false) => Counted::Stock,
            },
            scale: bind(&self.scale, Scope::Time)?,
            background: bind(&self.background, Scope::Time)?,
            delay: delay.transpose()?,
            noise: match &self.noise {
                Noise::Poisson => Noise::Poisson,
                Noise::NegativeBinomial(dispersion) => Noise::NegativeBinomial(bind_noise(dispersion)?),
                Noise::Normal(sd) => Noise::Normal(bind_noise(sd)?),
            },
            weekday,
            usual_days,
            most_days: row_days().fold(usual_days, u32::max),
        };
        Ok((counts, report))
    }
}

/// Adds the reports to a model that has its measures, and returns their counts, whose days are lined up.
pub(super) fn add_all(
    all: Vec<Observed>,
    builder: &mut StudyBuilder,
    given: &GivenNames,
    are_shown: bool,
    inputs: &mut InputFiles<'_>,
) -> Result<Vec<Counts>, InputError> {
    let (mut series, mut reports) = (Vec::<Counts>::new(), Vec::new());
    for observed in all {
        let (origin, (counts, report)) = (observed.node.origin.clone(), observed.finish(builder, given, inputs)?);
        if let Some(first) =
            series.first().filter(|first| first.first_date().is_some() != counts.first_date().is_some())
        {
            return Err(origin.error(format!(
                "`{}` and `{}` cannot be lined up, since only one has a `date`",
                first.name, counts.name
            )));
        }
        series.push(counts);
        reports.push(report);
    }
    builder.set_reports(reports, are_shown);
    let start = series.iter().map(|counts| counts.series.start).min().unwrap_or(0);
    series.iter_mut().for_each(|counts| counts.series.start_at(start));
    Ok(series)
}
