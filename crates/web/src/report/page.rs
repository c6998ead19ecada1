//! Assembling the report's styles, scripts and data into one HTML file.

use serde_json::Value as Json;

macro_rules! assets {
    ($($name:literal),*) => { [$(include_str!(concat!("../../assets/", $name))),*] };
}

const STYLES: &[&str] =
    &assets!["theme.css", "report/page.css", "report/controls.css", "report/charts.css", "report/print.css"];
/// Each module comes after the modules that it imports.
const MODULES: &[&str] = &assets![
    "report/data.js",
    "report/format.js",
    "report/dom.js",
    "report/colors.js",
    "report/scales.js",
    "report/chart.js",
    "report/plots.js",
    "report/slices.js",
    "report/outputs.js",
    "report/heat.js",
    "report/sizes.js",
    "report/curves.js",
    "report/sensitivity.js",
    "report/effects.js",
    "report/maps.js",
    "report/table.js",
    "report/fit.js",
    "report/scenarios.js",
    "report/calibration.js",
    "report/method.js",
    "report/main.js"
];
const TEMPLATE: &str = include_str!("../../assets/report/page.html");

pub fn render(name: &str, warnings: &[String], mut data: Json) -> String {
    (data["name"], data["version"]) = (name.into(), env!("CARGO_PKG_VERSION").into());
    data["warnings"] = warnings.into();
    // Escaping `<` keeps the data from ending the script or opening a comment. In JSON, `<` occurs only in strings.
    let data = data.to_string().replace('<', "\\u003c");
    let script: String = MODULES.iter().map(|module| strip_imports_and_exports(module)).collect();
    let parts = [
        format!("<title>{} · epigrid</title>", name.replace('&', "&amp;").replace('<', "&lt;")),
        format!("<style>\n{}</style>", STYLES.concat()),
        format!("<script type=\"application/json\" id=\"data\">{data}</script>"),
        format!("<script type=\"module\">\n{script}</script>"),
    ];
    // Only the template is searched for gaps, so a gap marker in the user's text has no effect.
    let mut parts = parts.iter().map(String::as_str);
    TEMPLATE.split("<!-- gap -->").flat_map(|fixed| [fixed, parts.next().unwrap_or_default()]).collect()
}

/// The modules share one scope once they are joined, so no two may declare the same name.
fn strip_imports_and_exports(module: &str) -> String {
    let (mut text, mut is_import) = (String::new(), false);
    for line in module.lines() {
        is_import |= line.starts_with("import ");
        if !is_import {
            text.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
        is_import &= !line.ends_with(';');
    }
    text
}
