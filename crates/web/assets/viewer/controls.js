// Start, pause, step, cancel and speed, and the status line.

/** @import { Frame, Request } from "./protocol.js" */
import { byId, grouped, setText } from "./dom.js";

/** Steps a second. The last entry, null, means full speed. */
const SPEEDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 1000, null];
/** A grid with a longer side than this has a faster default speed, since an outbreak takes longer to cross it. */
const SMALL_SIDE = 300;

/** @param {Frame} frame */
function statusText({ phase, step, altered, can_infect, failure }) {
  if (failure) return `The run failed: ${failure}.`;
  const round = `round ${grouped(step)}`;
  const how = {
    playing: "Running.",
    paused:
      step > 0
        ? `Paused at ${round}.`
        : `Ready. Press Start${can_infect ? ", or click the grid to infect people" : ""}.`,
    died_out: `Died out at ${round}: no one is infected${can_infect ? ". Click the grid to infect someone" : ", and no one can be"}.`,
    cut_short: `Stopped at ${round}, which is max_steps. Raise it to go on.`,
  }[phase];
  return altered ? `${phase === "paused" ? `Paused at ${round}.` : how} Changed by hand.` : how;
}

export class Controls {
  #speed = byId("speed", HTMLInputElement);
  #isSpeedChosen = false;
  #isPlaying = false;
  #send;

  /** @param {(request: Request) => void} send */
  constructor(send) {
    this.#send = send;
    byId("play").onclick = () => {
      // Update at once, because a second press may arrive before the next frame does.
      this.#isPlaying = !this.#isPlaying;
      send({ kind: this.#isPlaying ? "start" : "pause" });
    };
    byId("step").onclick = () => send({ kind: "step" });
    byId("cancel").onclick = () => send({ kind: "cancel" });
    this.#speed.max = String(SPEEDS.length - 1);
    this.#speed.oninput = () => this.changeSpeed(0);
  }

  /** @param {number} notches */
  changeSpeed(notches) {
    this.#isSpeedChosen = true;
    this.#setSpeed(this.#speed.valueAsNumber + notches);
  }

  /** @param {Frame} frame */
  show(frame) {
    const { phase, step, altered, grid } = frame;
    const defaultNotch = SPEEDS.indexOf(Math.max(grid.width, grid.height) > SMALL_SIDE ? 60 : 15);
    if (!this.#isSpeedChosen && (!this.#speed.ariaValueText || this.#speed.valueAsNumber !== defaultNotch))
      this.#setSpeed(defaultNotch);

    const hasEnded = phase === "died_out" || phase === "cut_short";
    this.#isPlaying = phase === "playing";
    document.body.dataset.phase = phase;
    setText(byId("play"), this.#isPlaying ? "Pause" : step === 0 ? "Start" : hasEnded ? "Again" : "Resume");
    byId("play", HTMLButtonElement).disabled = hasEnded && step === 0 && !altered;
    byId("step", HTMLButtonElement).disabled = hasEnded;
    byId("cancel", HTMLButtonElement).disabled = step === 0 && !altered && !this.#isPlaying;
    setText(byId("status"), statusText(frame));
  }

  /** @param {string} why */
  disable(why) {
    for (const id of ["play", "step", "cancel"]) byId(id, HTMLButtonElement).disabled = true;
    delete document.body.dataset.phase;
    setText(byId("status"), why);
  }

  /** @param {number} notch */
  #setSpeed(notch) {
    this.#speed.valueAsNumber = notch;
    const speed = SPEEDS[this.#speed.valueAsNumber];
    this.#speed.ariaValueText = speed ? `${speed} steps a second` : "as fast as it goes";
    setText(byId("speed-text"), speed ? `${speed}/s` : "max");
    this.#send({ kind: "speed", steps_a_second: speed });
  }
}
