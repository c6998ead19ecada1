//! The built-in models.

pub mod custom;
pub(crate) mod definition;
pub(crate) mod landscape;
mod sir;
mod town;
mod walkers;

use std::sync::{Arc, LazyLock};

use crate::{Model, names};

static BUILT_IN: LazyLock<Vec<Arc<dyn Model>>> = LazyLock::new(|| {
    vec![
        Arc::new(sir::Sir::new()),
        Arc::new(town::Town::new()),
        Arc::new(walkers::Walkers::new()),
        Arc::new(custom::Custom::example()),
        Arc::new(landscape::Landscape::example()),
    ]
});

/// Every built-in model.
pub fn all() -> &'static [Arc<dyn Model>] {
    &BUILT_IN
}

/// The built-in model with this name.
pub fn find(name: &str) -> Option<Arc<dyn Model>> {
    all().iter().find(|model| names::same(name, &model.schema().name)).cloned()
}
