// The messages between the page and the server, and their WebSocket. `src/viewer/protocol.rs` is the server's side.

/** @typedef {(number | null)[]} Row */
/** @typedef {{ width: number, height: number }} Size */
/** @typedef {{ top: number, left: number, rows: number, columns: number, stride: number }} GridWindow */
/** @typedef {{ name: string, meaning: string, kind: "Bool" | "Int" | "Real" | "Text", role: string | null }} Column */
/** @typedef {{ name: string, color: string }} Look */

/**
 * @typedef {object} Key
 * @property {string} name
 * @property {string} meaning
 * @property {string} allowed
 * @property {string[] | null} choices
 * @property {boolean} is_chance
 * @property {boolean} is_live
 * @property {boolean} is_preset
 */

/**
 * @typedef {object} Model
 * @property {"form"} kind
 * @property {string[]} menu
 * @property {number} entry
 * @property {string} summary
 * @property {string} definition
 * @property {Key[]} fields
 * @property {Record<string, string>} given The values that the menu entry has by itself.
 * @property {Record<string, string>} values The values to fill the form with.
 * @property {string | null} shade The quantity by which cells are shaded.
 * @property {string[]} states The first columns of a step's row.
 * @property {Look[]} legend
 * @property {Uint8Array<ArrayBuffer>} bytes A PNG of the legend's shapes, side by side.
 */

/**
 * @typedef {object} Frame
 * @property {"frame"} kind
 * @property {Size} grid
 * @property {GridWindow} window
 * @property {number} step
 * @property {"playing" | "paused" | "died_out" | "cut_short"} phase
 * @property {string | null} failure Why the run cannot make its next step.
 * @property {boolean} altered
 * @property {boolean} can_infect
 * @property {number | null} run_seed The seed, unless it is the one that follows from the settings.
 * @property {Row} step_row
 * @property {Row} run_row
 * @property {{ every: number, kept: number, rows: Row[] }} curves
 * @property {Uint8Array} bytes An index into the legend for each pixel of the window. With a `shade`, each pixel's
 *   darkness follows, from 0 to 255.
 */

/** @typedef {{ kind: "accepted", given: Record<string, string>, values: Record<string, string>, step_columns: Column[], run_columns: Column[] }} Accepted */
/** @typedef {{ kind: "refused", faults: { name: string | null, message: string }[] }} Refused */
/** @typedef {{ kind: "infected", people: number }} Infected */
/** @typedef {{ kind: "notice", message: string }} Notice */
/** @typedef {{ kind: "file", name: string, bytes: Uint8Array<ArrayBuffer> }} Download */
/** @typedef {Model | Frame | Accepted | Refused | Infected | Notice | Download} Reply */

/**
 * @typedef {{ kind: "start" | "pause" | "step" | "cancel" | "ready" | "save_experiment" }
 *   | { kind: "choose", entry: number, changes: Record<string, string>, run_seed: number | null }
 *   | { kind: "configure", values: Record<string, string> }
 *   | { kind: "speed", steps_a_second: number | null }
 *   | { kind: "infect", centers: [number, number][], radius: number }
 *   | { kind: "look", window: GridWindow }
 *   | { kind: "save_picture", style: string }} Request
 */

/**
 * @param {ArrayBuffer} message
 * @returns {Reply}
 */
export function decode(message) {
  const length = new DataView(message).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(message, 4, length)));
  return { ...header, bytes: new Uint8Array(message, 4 + length) };
}

/**
 * The red, green and blue of a look's colour, from 0 to 255.
 * @param {string} color Such as `#ff8000`.
 */
export function parseColor(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

export class Connection {
  #socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  /** The number of form submissions awaiting a reply. It starts at 1 for the form that the server sends unasked. */
  #unanswered = 1;
  /** @type {Request | null} The latest submission, held back while one is unanswered, since a slider sends many. */
  #held = null;

  /**
   * @param {(reply: Reply) => void} onReply
   * @param {(reason: string) => void} onClose
   */
  constructor(onReply, onClose) {
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onclose = (event) => onClose(event.reason);
    this.#socket.onmessage = (event) => {
      const reply = decode(event.data);
      if ((reply.kind === "accepted" || reply.kind === "refused") && --this.#unanswered === 0) this.#sendHeld();
      onReply(reply);
    };
  }

  /** @param {Request} request */
  send(request) {
    if (request.kind === "configure" && this.#unanswered > 0) {
      this.#held = request;
      return;
    }
    // Send any held values first, so that the user's next action applies to them.
    if (request.kind !== "ready" && request.kind !== "look") this.#sendHeld();
    this.#transmit(request);
  }

  #sendHeld() {
    if (this.#held) this.#transmit(this.#held);
    this.#held = null;
  }

  /** @param {Request} request */
  #transmit(request) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    if (request.kind === "configure" || request.kind === "choose") this.#unanswered++;
    this.#socket.send(JSON.stringify(request));
  }
}
