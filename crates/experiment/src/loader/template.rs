//! The starter experiment file that `epigrid new` prints.

use std::fmt::Write;

use epigrid_core::{Domain, Param, Schema, Value, internal::Landscape, models::custom::Custom};

use crate::document::value_to_toml;

/// A commented experiment that runs as it is, and shows every parameter of the model.
pub fn template(schema: &Schema) -> String {
    if schema.name == Custom::NAME {
        return include_str!("custom_template.toml").into();
    } else if schema.name == Landscape::NAME && !schema.definition.is_empty() {
        return include_str!("landscape_template.toml").into();
    }
    let Schema { name, summary, params, .. } = schema;
    let mut text = format!(
        "# {summary}
# Run this file with `epigrid run FILE`, or watch one run of it with `epigrid sim FILE`.
model = {}
seed = 1            # another seed gives other runs
replicas = 20       # runs at each point of the sweep
max_steps = 1000    # a run that has not died out stops here
paired = false      # true: replica r has the same random numbers at every point

# Values for all runs. These are the defaults: remove a `#` to change one.
[params]
",
        value_to_toml(&name.as_str().into())
    );
    let swept = params.iter().find(|param| param.live && param.domain == Domain::CHANCE);
    for param in params.iter().filter(|param| swept.is_none_or(|swept| swept.name != param.name)) {
        let (example, unset) = match (&param.default, &param.domain) {
            (Value::Null, Domain::Map) => ("\"map.txt\"".into(), " Not set by default."),
            (Value::Null, Domain::DensityMap) => ("\"density.png\"".into(), " Not set by default."),
            (Value::Null, _) => ("0".into(), " Not set by default."),
            (default, _) => (value_to_toml(default), ""),
        };
        let is_choice = matches!(param.domain, Domain::Choice(_));
        let choices = if is_choice { format!(" One of {}.", param.domain) } else { String::new() };
        _ = writeln!(text, "# {:<32} # {}{choices}{unset}", format!("{} = {example}", param.name), param.meaning);
    }
    text += "\n# Each combination of these values is a point. A key takes a list, or a range with a `step` or a `count`.\n[sweep]\n";
    if let Some(swept) = swept {
        _ = writeln!(text, "{} = {{ from = 0.02, to = 0.2, step = 0.02 }}    # {}", swept.name, swept.meaning);
    }
    text += "# size = [64, 128]\n";
    if let Some(Param { name, .. }) = swept {
        _ = writeln!(
            text,
            "\n# Factors that change with the step `t`: a formula, a table or a random walk.\n[forcing]"
        );
        _ = writeln!(text, "# {name} = \"1 + 0.3 * cos(2 * pi * t / 365)\"");
    }
    text += "\n# Outputs of your own, for each step or each run.\n[measures]\n# prevalence = \"active / people\"\n# peak_prevalence = { max = \"active / people\" }\n";
    text + "\n[output]\nseries = false      # true: also keep every step of every run, and their mean curves\n"
}
