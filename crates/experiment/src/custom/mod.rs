//! Reads `[states]` and `[[rules]]`, which define the model `custom`, and checks the parameters that they name.

mod name_clashes;
mod param_checks;
mod states_and_rules;

use std::sync::Arc;

use epigrid_core::{Schema, models::custom::Custom};
use states_and_rules::ModelNodes;

use crate::{InputError, document::Table};

/// A model that an experiment file defines, with the document nodes that errors point at.
pub(crate) struct CustomModel {
    pub model: Arc<Custom>,
    nodes: ModelNodes,
}

/// Reads the model's definition if `named` is `custom`. For any other model, `[states]` and `[[rules]]` are refused.
pub(crate) fn read(root: &Table, named: &Schema) -> Result<Option<CustomModel>, InputError> {
    let Some(name) = root.get("model").filter(|_| named.name == Custom::NAME) else {
        let Some((key, node)) = ["states", "rules"].into_iter().find_map(|key| Some((key, root.get(key)?))) else {
            return Ok(None);
        };
        let message = format!("`{}` takes no `{key}`; they belong to the model `{}`", named.name, Custom::NAME);
        return Err(node.error(message));
    };
    let nodes = ModelNodes::find(root, name)?;
    let definition = nodes.read_definition()?;
    name_clashes::check(&definition, &nodes)?;
    let model = Custom::new(definition).map_err(|flaw| nodes.origin(flaw.part, flaw.key).error(flaw.message))?;
    Ok(Some(CustomModel { model: Arc::new(model), nodes }))
}
