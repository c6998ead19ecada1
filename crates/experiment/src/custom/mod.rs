//! `[states]` and `[[rules]]`, which define the model `custom`, and the parameters that they name.

mod color;
mod givens;
mod namespace;
mod tables;

use std::sync::Arc;

use epigrid_core::{
    Model, Schema,
    models::custom::{Custom, Part},
};

use crate::{
    InputError,
    document::{Entry, Item, Node, Table},
    error::Origin,
};

/// A model as a file defines it, with the places where it does.
pub(crate) struct Written {
    model: Arc<Custom>,
    places: Places,
}

/// The model that the file defines, if `named` is the one that needs defining. Under any other, the tables are refused.
pub(crate) fn read(root: &Table, named: &Schema) -> Result<Option<Written>, InputError> {
    let Some(name) = root.get("model").filter(|_| named.name == Custom::NAME) else {
        return match ["states", "rules"].into_iter().find_map(|key| Some((key, root.get(key)?))) {
            Some((key, node)) => Err(node.origin.error(format!(
                "`{}` takes no `{key}`; they belong to the model `{}`",
                named.name,
                Custom::NAME
            ))),
            None => Ok(None),
        };
    };
    let places = Places::find(root, &name.origin)?;
    let definition = tables::read(&places)?;
    namespace::check(&definition, &places)?;
    let model = Custom::new(definition).map_err(|flaw| places.of(flaw.part, flaw.key).error(flaw.message))?;
    Ok(Some(Written { model: Arc::new(model), places }))
}

impl Written {
    pub fn model(&self) -> Arc<dyn Model> {
        self.model.clone()
    }
}

/// The experiment file to start from, if the model is one that a file defines.
pub(crate) fn template(schema: &Schema) -> Option<&'static str> {
    (schema.name == Custom::NAME).then_some(include_str!("template.toml"))
}

/// Where each state and rule is written. There is at least one state.
struct Places {
    states: Vec<Entry>,
    rules: Vec<Node>,
}

impl Places {
    fn find(root: &Table, model: &Origin) -> Result<Self, InputError> {
        let missing = |origin: &Origin, table: &str| {
            origin.error(format!("the model `{0}` needs `{table}`; `epigrid new {0}` prints an example", Custom::NAME))
        };
        let node = root.get("states").ok_or_else(|| missing(model, "[states]"))?;
        let states = node.table("states")?.0.clone();
        if states.is_empty() {
            return Err(node.origin.error("`states` is empty, and needs a line for each, such as `healthy = {}`"));
        }
        let node = root.get("rules").ok_or_else(|| missing(model, "[[rules]]"))?;
        match &node.item {
            Item::List(rules) => Ok(Self { states, rules: rules.clone() }),
            _ => Err(node.origin.error("`rules` must be a list of tables: write `[[rules]]` above each")),
        }
    }

    /// The value of a key of a state or rule, or else the part itself.
    fn of(&self, part: Part, key: Option<&str>) -> &Origin {
        let (whole, node) = match part {
            Part::State(index) => (&self.states[index].key_origin, &self.states[index].node),
            Part::Rule(index) => (&self.rules[index].origin, &self.rules[index]),
        };
        match (&node.item, key) {
            (Item::Table(table), Some(key)) => table.get(key).map_or(whole, |value| &value.origin),
            _ => whole,
        }
    }
}
