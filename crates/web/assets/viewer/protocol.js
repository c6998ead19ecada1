// What the page and the server say to each other. `src/viewer/protocol.rs` is the other end.

/** @typedef {(number | null)[]} Row */
/** @typedef {{ width: number, height: number }} Size */
/** @typedef {{ top: number, left: number, rows: number, columns: number, stride: number }} GridWindow */
/** @typedef {{ name: string, meaning: string, kind: "Bool" | "Int" | "Real" | "Text" }} Column */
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
 * @property {Record<string, string>} given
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
 * @property {boolean} altered
 * @property {Row} step_row
 * @property {Row} run_row
 * @property {{ every: number, kept: number, rows: Row[] }} curves
 * @property {Uint8Array} bytes An index into the legend for each pixel of the window.
 */

/** @typedef {{ kind: "accepted", values: Record<string, string>, step_columns: Column[], run_columns: Column[] }} Accepted */
/** @typedef {{ kind: "refused", faults: { name: string | null, message: string }[] }} Refused */
/** @typedef {{ kind: "infected", people: number }} Infected */
/** @typedef {{ kind: "notice", message: string }} Notice */
/** @typedef {{ kind: "file", name: string, bytes: Uint8Array<ArrayBuffer> }} Download */
/** @typedef {Model | Frame | Accepted | Refused | Infected | Notice | Download} Reply */

/**
 * @typedef {{ kind: "start" | "pause" | "step" | "cancel" | "ready" | "save_experiment" }
 *   | { kind: "choose", entry: number }
 *   | { kind: "configure", values: Record<string, string> }
 *   | { kind: "speed", steps_a_second: number | null }
 *   | { kind: "infect", centers: [number, number][], radius: number }
 *   | { kind: "look", window: GridWindow }
 *   | { kind: "save_picture", style: string }} Order
 */

/**
 * @param {ArrayBuffer} message
 * @returns {Reply}
 */
export function decode(message) {
  const length = new DataView(message).getUint32(0, true);
  const about = JSON.parse(new TextDecoder().decode(new Uint8Array(message, 4, length)));
  return { ...about, bytes: new Uint8Array(message, 4 + length) };
}

/**
 * The red, green and blue of a look's colour, from 0 to 255.
 * @param {string} color Such as `#ff8000`.
 */
export function channelsOf(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

export class Connection {
  #socket = new WebSocket(`ws://${location.host}/socket`);
  /** Forms that have been sent and not yet answered, the server's own first one included. */
  #unanswered = 1;
  /** @type {Order | null} The latest form, while an earlier one is unanswered. A slider makes many. */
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
      if ((reply.kind === "accepted" || reply.kind === "refused") && --this.#unanswered === 0) this.#release();
      onReply(reply);
    };
  }

  /** @param {Order} order */
  send(order) {
    if (order.kind === "configure" && this.#unanswered > 0) {
      this.#held = order;
      return;
    }
    // What the user does next is meant for the values that they have just given.
    if (order.kind !== "ready" && order.kind !== "look") this.#release();
    this.#transmit(order);
  }

  #release() {
    if (this.#held) this.#transmit(this.#held);
    this.#held = null;
  }

  /** @param {Order} order */
  #transmit(order) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    if (order.kind === "configure" || order.kind === "choose") this.#unanswered++;
    this.#socket.send(JSON.stringify(order));
  }
}
