//! Reads `[states]` and `[[rules]]`, which define the model `custom`, and checks the parameters that they name.

mod name_clashes;
mod param_checks;
mod states_and_rules;

use std::sync::Arc;

use epigrid_core::{Schema, models::custom::Custom};
pub(crate) use name_clashes::Namespace;
use states_and_rules::ModelNodes;

use crate::{InputError, document::Table, params::expressions::GivenNames};

/// A model that an experiment file defines, with the document nodes that errors point at.
pub(crate) struct CustomModel {
    pub model: Arc<Custom>,
    nodes: ModelNodes,
}

/// Reads the model's definition if `named` is `custom`. For any other model, `[states]` and `[[rules]]` are refused.
pub(crate) fn read(root: &Table, named: &Schema, given: &GivenNames) -> Result<Option<CustomModel>, InputError> {
    let Some(name) = root.get("model").filter(|_| named.name == Custom::NAME) else {
        let Some((key, node)) = ["states", "rules"].into_iter().find_map(|key| Some((key, root.get(key)?))) else {
            return Ok(None);
        };
        let message = format!("`{}` takes no `{key}`; they belong to the model `{}`", named.name, Custom::NAME);
        return Err(node.error(message));
    };
    let nodes = ModelNodes::find(root, name)?;
    let definition = nodes.read_definition(given)?;
    name_clashes::check(&definition, &nodes)?;
    let model = Custom::new(definition).map_err(|flaw| nodes.origin(flaw.part, flaw.key).error(flaw.message))?;
    Ok(Some(CustomModel { model: Arc::new(model), nodes }))
}

impl CustomModel {
    /// A rule with `far` also infects neighbours, which someone who wants random mixing does not expect.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let definition = self.model.definition();
        let rules = definition
            .rules
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.nodes.gives(index, "far") && !self.nodes.gives(index, "p"));
        rules.map(|(_, rule)| {
            let [from, to] = [rule.from, rule.to].map(|state| &definition.states[state].name);
            format!("the rule from `{from}` to `{to}` has `far` and no `p`, so `p` is 1 for neighbours; for far contacts alone, add `p = 0`")
        })
    }
}
