//! The messages between the page and the server. `assets/viewer/protocol.js` is the page's side.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::window::Window;

/// A message from the page, sent as JSON.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    /// Show another entry of the menu.
    Choose {
        entry: usize,
        /// Values that replace the entry's own. Empty text stands for the default.
        #[serde(default)]
        changes: BTreeMap<String, String>,
        /// The seed of the run, in place of the one that follows from the values.
        run_seed: Option<u64>,
    },
    /// Replace the form's values. Keys that are left out take their defaults.
    Configure {
        values: BTreeMap<String, String>,
    },
    Start,
    Pause,
    Step,
    /// Go back to step 0.
    Cancel,
    /// Set the speed. `None` means full speed.
    Speed {
        steps_a_second: Option<f64>,
    },
    /// Infect the people within `radius` cells of each `(row, column)`.
    Infect {
        centers: Vec<(u32, u32)>,
        radius: f64,
    },
    /// Show this part of the grid from now on.
    Look {
        window: Window,
    },
    /// The page has drawn the last frame, and can take the next.
    Ready,
    SavePicture {
        style: String,
    },
    SaveExperiment,
}

/// A message to the page: the length of a JSON header as a little-endian `u32`, the header, and a binary payload.
pub struct Reply(pub Vec<u8>);

impl Reply {
    pub fn new(kind: &str, mut header: Json, payload: &[u8]) -> Self {
        header["kind"] = kind.into();
        let header = header.to_string();
        Self([&(header.len() as u32).to_le_bytes(), header.as_bytes(), payload].concat())
    }

    /// A message for the page to show to the user.
    pub fn notice(message: &str) -> Self {
        Self::new("notice", serde_json::json!({ "message": message }), &[])
    }
}
