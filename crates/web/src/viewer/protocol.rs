//! What a tab and the server say to each other. `assets/viewer/protocol.js` is the other end.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::window::Window;

/// What a tab asks for, as JSON.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    /// Show another entry of the menu.
    Choose {
        entry: usize,
    },
    /// These are now all the values that are given.
    Configure {
        values: BTreeMap<String, String>,
    },
    Start,
    Pause,
    Step,
    /// Go back to step 0.
    Cancel,
    /// None is as fast as it goes.
    Speed {
        steps_a_second: Option<f64>,
    },
    /// Infect those within `radius` cells of each `(row, column)`.
    Infect {
        centers: Vec<(u32, u32)>,
        radius: f64,
    },
    /// Show this part of the grid from now on.
    Look {
        window: Window,
    },
    /// The last frame is drawn, and the next is welcome.
    Ready,
    SavePicture {
        style: String,
    },
    SaveExperiment,
}

/// What the server answers: the length of a JSON object as four bytes, that object, and any bytes that go with it.
pub struct Reply(pub Vec<u8>);

impl Reply {
    pub fn new(kind: &str, mut about: Json, bytes: &[u8]) -> Self {
        about["kind"] = kind.into();
        let about = about.to_string();
        Self([&(about.len() as u32).to_le_bytes(), about.as_bytes(), bytes].concat())
    }

    /// Something that the user should be told.
    pub fn notice(message: &str) -> Self {
        Self::new("notice", serde_json::json!({ "message": message }), &[])
    }
}
