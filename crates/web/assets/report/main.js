// Puts the page together.

import { effectsSection, sensitivitySection } from "./analyses.js";
import { curvesSection } from "./curves.js";
import { data } from "./data.js";
import { fill, find, html, note, section } from "./dom.js";
import { heatSection } from "./heat.js";
import { headline, methodSection, sweepFacts } from "./method.js";
import { outputsSection } from "./outputs.js";
import { sizesSection } from "./sizes.js";
import { tableSection } from "./table.js";

function sweepSections() {
  if (data.runs === 0) return [section("outputs", "Outputs", note("The folder has no runs yet."))];
  const parts = [
    outputsSection,
    effectsSection,
    sensitivitySection,
    heatSection,
    sizesSection,
    curvesSection,
    tableSection,
  ];
  return parts.flatMap((part) => part() ?? []);
}

fill(find("header"), {}, headline(sweepFacts()));
const sections = [...sweepSections(), methodSection()];
find("main").append(...sections, html("footer", {}, `Made by epigrid ${data.version}. This file needs no network.`));
find("nav").append(
  html(
    "div",
    {},
    ...sections.map(({ id, firstChild }) => html("a", { href: `#${id}` }, firstChild?.textContent ?? id)),
  ),
);
