//! Reads `[states]` and `[[rules]]`, which define a `custom` model or a `landscape`, and checks their parameters.

mod amounts;
mod contact;
mod name_clashes;
mod param_checks;
mod states_and_rules;

use std::sync::Arc;

use epigrid_core::{
    Model, Schema,
    internal::Landscape,
    models::custom::{Custom, Definition},
};
pub(crate) use name_clashes::{Namespace, is_valid_name};
use states_and_rules::ModelNodes;

use crate::{InputError, document::Table, files::InputFiles, params::expressions::GivenNames};

/// A model that an experiment file defines, with the document nodes that errors point at.
pub(crate) struct CustomModel {
    pub model: Arc<dyn Model>,
    definition: Definition,
    nodes: ModelNodes,
}

/// Reads the model's definition if `named` takes one. For any other model, `[states]` and `[[rules]]` are refused.
pub(crate) fn read(
    root: &Table,
    named: &Schema,
    given: &GivenNames,
    inputs: &mut InputFiles<'_>,
) -> Result<Option<CustomModel>, InputError> {
    // A program may have registered a model of its own under this name.
    let is_landscape = named.name == Landscape::NAME && !named.definition.is_empty();
    let Some(name) = root.get("model").filter(|_| named.name == Custom::NAME || is_landscape) else {
        let Some((key, node)) = ["states", "rules"].into_iter().find_map(|key| Some((key, root.get(key)?))) else {
            return Ok(None);
        };
        let message = format!(
            "`{}` takes no `{key}`; they belong to the model `{}` or `{}`",
            named.name,
            Custom::NAME,
            Landscape::NAME
        );
        return Err(node.error(message));
    };
    let nodes = ModelNodes::find(root, name, &named.name)?;
    let empty = if is_landscape { Landscape::empty_definition() } else { Definition::new(Vec::new(), Vec::new()) };
    let definition = nodes.read_definition(empty, given, inputs)?;
    name_clashes::check(&definition, &nodes)?;
    let model = match is_landscape {
        true => Landscape::new(definition.clone()).map(|model| Arc::new(model) as _),
        false => Custom::new(definition.clone()).map(|model| Arc::new(model) as _),
    };
    let model = model.map_err(|flaw| nodes.origin(flaw.part, flaw.key).error(flaw.message))?;
    Ok(Some(CustomModel { model, definition, nodes }))
}

impl CustomModel {
    /// A rule with `far` also infects neighbours, which someone who wants random mixing does not expect.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let definition = &self.definition;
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
