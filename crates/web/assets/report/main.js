// The report's entry point: builds the header, the navigation and the sections.

import { calibrationParts } from "./calibration.js";
import { curvesSection } from "./curves.js";
import { data } from "./data.js";
import { fill, find, html, note, section } from "./dom.js";
import { effectsSection } from "./effects.js";
import { brief } from "./format.js";
import { heatSection } from "./heat.js";
import { mapsSection } from "./maps.js";
import { headline, methodSection, rangeOf } from "./method.js";
import { outputsSection } from "./outputs.js";
import { scenariosSection } from "./scenarios.js";
import { sensitivitySection } from "./sensitivity.js";
import { sizesSection } from "./sizes.js";
import { tableSection } from "./table.js";

const SWEEP_SECTIONS = [
  scenariosSection,
  outputsSection,
  effectsSection,
  sensitivitySection,
  heatSection,
  mapsSection,
  sizesSection,
  curvesSection,
  tableSection,
];

/** A sweep's parts of the page: the facts for the header, the sections, and the list of swept parameters. */
function sweepParts() {
  const { model, design, points, replicas } = data.experiment;
  const range = [...new Set(replicas)].map((count) => brief(count)).join(" to ");
  return {
    facts: { Model: model, Design: design, Points: brief(points), Replicas: range },
    sections:
      data.runs > 0
        ? SWEEP_SECTIONS.flatMap((part) => part() ?? [])
        : [section("outputs", "Outputs", note("The folder has no runs yet."))],
    varied: data.parameters.map((parameter) => ({ ...parameter, value: rangeOf(parameter) })),
  };
}

const parts = data.calibration ? calibrationParts(data.calibration) : sweepParts();
const sections = [...parts.sections, methodSection(parts.varied)];
const links = sections.map(({ id, firstChild }) => html("a", { href: `#${id}` }, firstChild?.textContent ?? id));
const facts = { ...parts.facts, Runs: brief(data.runs), State: data.state };
fill(find("header"), {}, headline(facts));
find("nav").append(html("div", {}, ...links));
find("main").append(...sections, html("footer", {}, `Made by epigrid ${data.version}. This file needs no network.`));
