// The viewer's entry point: creates the parts of the page, and routes the server's replies to them.

/** @import { Download, Frame, Model, Request, Reply } from "./protocol.js" */
import { requestForEntry, requestFromAddress, writeAddress } from "./address.js";
import { Chart } from "./chart.js";
import { Controls } from "./controls.js";
import { byId, make, withCode } from "./dom.js";
import { Form } from "./form.js";
import { GridView } from "./grid-view.js";
import { History } from "./history.js";
import { bindShortcuts } from "./keys.js";
import { Legend } from "./legend.js";
import { Painter } from "./painter.js";
import { Connection } from "./protocol.js";
import { Rates } from "./rates.js";
import { Readouts } from "./readouts.js";
import { StepOutputs } from "./step-outputs.js";

const NOTICE_MILLISECONDS = 3000;
/** Text and curves cost more to draw than the grid does, and no one reads them faster than this. */
const TEXT_REFRESH_MILLISECONDS = 100;

const connection = new Connection(receive, close);
/** @param {Request} request */
const send = (request) => connection.send(request);
const gridView = new GridView(send, (hasShapes) => parts?.legend.drawSwatches(hasShapes ? parts.painter.shapes : []));
const [controls, chart] = [new Controls(send), new Chart()];
const [history, rates] = [new History(), new Rates()];

/**
 * Rebuilt for each model.
 * @type {{ model: Model, form: Form, legend: Legend, painter: Painter, readouts?: Readouts, outputs?: StepOutputs } | undefined}
 */
let parts;
/** @type {string[]} Empty until the server's first reply. */
let menu = [];
let noticeTimer = 0;
let numbersTimer = 0;
let numbersShownAt = 0;
/** Whether the current brush stroke has infected anyone. */
let strokeInfected = false;

/** @param {Reply} reply */
function receive(reply) {
  switch (reply.kind) {
    case "form":
      return open(reply);
    case "accepted":
      if (!parts) return;
      parts.readouts ??= new Readouts(reply);
      parts.outputs ??= new StepOutputs(reply.step_columns);
      parts.form.accept(reply);
      return showError("");
    case "refused": {
      if (!parts) return;
      parts.form.refuse(reply);
      const { message } = reply.faults[0];
      if (!parts.readouts) controls.disable("There is no run with these settings.");
      return showError(parts.readouts ? `The run keeps its earlier settings: ${message}` : message);
    }
    case "frame": {
      history.add(reply);
      const partsAtArrival = parts;
      return requestAnimationFrame(() => {
        send({ kind: "ready" });
        if (parts === partsAtArrival) show(reply);
      });
    }
    case "infected":
      strokeInfected ||= reply.people > 0;
      return notify(strokeInfected ? "" : "No one there can catch it.");
    case "notice":
      return notify(reply.message);
    case "file":
      return download(reply);
  }
}

/** @param {Model} model */
function open(model) {
  const fromAddress = menu.length === 0 && requestFromAddress(model.menu);
  menu = model.menu;
  if (fromAddress) return send(fromAddress);
  const select = byId("model", HTMLSelectElement);
  select.replaceChildren(...menu.map((title) => make("option", {}, title)));
  select.selectedIndex = model.entry;
  document.title = `${model.menu[model.entry]} · epigrid`;
  const legend = new Legend(model, (state, show) => chart.showState(state, show));
  parts = { model, form: new Form(model, send), legend, painter: new Painter(model) };
  parts.painter.loaded.then(() => gridView.refresh());
  clearTimeout(numbersTimer);
  chart.open(model);
  gridView.clear();
}

/** @param {Frame} frame */
function show(frame) {
  if (!parts) return;
  gridView.show(frame, parts.painter);
  controls.show(frame);
  rates.record(frame);
  writeAddress(parts.model, parts.form.applied, frame.run_seed);
  clearTimeout(numbersTimer);
  const wait = frame.phase === "playing" ? numbersShownAt + TEXT_REFRESH_MILLISECONDS - performance.now() : 0;
  if (wait > 0) numbersTimer = setTimeout(() => showNumbers(frame), wait);
  else showNumbers(frame);
}

/** @param {Frame} frame */
function showNumbers(frame) {
  numbersShownAt = performance.now();
  parts?.legend.showCounts(frame.step_row);
  parts?.readouts?.show(frame);
  parts?.outputs?.show(history.steps, history.rows);
  chart.show(history.steps, history.rows);
}

/** @param {string} reason */
function close(reason) {
  parts = undefined;
  controls.disable("Disconnected.");
  rates.clear();
  document.body.classList.add("disconnected");
  document.body.classList.remove("with-settings");
  for (const element of document.querySelectorAll(".identity, #settings, .tools, #grid, .speed"))
    element.toggleAttribute("inert", true);
  showError(reason || "The viewer has stopped. Run `epigrid view` again, and reload this page.");
}

/** @param {string} message An error that stays visible until the user fixes it. */
function showError(message) {
  // The second copy is for narrow windows, where the settings cover the first.
  for (const id of ["trouble", "form-trouble"]) {
    byId(id).replaceChildren(...withCode(message));
    byId(id).hidden = !message;
  }
}

/** @param {string} message A notice that disappears after a few seconds. */
function notify(message) {
  Object.assign(byId("notice"), { textContent: message, hidden: !message });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), NOTICE_MILLISECONDS);
}

/** @param {Download} file */
function download({ name, bytes }) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Request | null} request */
const choose = (request) => request && send(request);
byId("model").onchange = () => choose(requestForEntry(menu, menu[byId("model", HTMLSelectElement).selectedIndex]));
addEventListener("hashchange", () => choose(requestFromAddress(menu)));
byId("save-experiment").onclick = () => send({ kind: "save_experiment" });
byId("save-picture").onclick = () => send({ kind: "save_picture", style: gridView.fancy ? "fancy" : "colormap" });
byId("grid-view").addEventListener("pointerdown", () => (strokeInfected = false));
byId("show-settings").onclick = () => {
  byId("show-settings").ariaExpanded = String(document.body.classList.toggle("with-settings"));
};
bindShortcuts(gridView, controls);
