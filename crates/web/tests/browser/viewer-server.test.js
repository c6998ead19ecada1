// The command, which requests its server accepts, and the limits on each tab.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { EPIGRID, launch, open, scratch } from "./support.js";
import { openTab, serve, shows } from "./viewer-support.js";

const folder = scratch();
const [browser, viewer] = [await launch(), await serve(["sir"], folder)];
after(() => Promise.all([browser.close(), viewer.stop()]));

const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
};

function statusOf(path, headers = {}) {
  return new Promise((resolve, reject) => {
    const done = (response) => resolve(response.destroy().statusCode);
    get({ host: "127.0.0.1", port: viewer.port, path, headers, agent: false }, done)
      .on("upgrade", done)
      .on("error", reject);
  });
}

/** Runs `script` in a page of the viewer's origin. It is given `connect`, which opens a tab that has no page. */
async function withSockets(url, script, argument) {
  const { page } = await open(browser, `${url}theme.css`);
  await page.evaluate(async () => {
    const { decode } = await import("/viewer/protocol.js");
    window.connect = () => {
      const [socket, replies] = [
        Object.assign(new WebSocket(`ws://${location.host}/socket`), { binaryType: "arraybuffer" }),
        [],
      ];
      socket.onmessage = ({ data }) => replies.push(decode(data));
      socket.onclose = ({ reason }) => replies.push({ kind: "closed", reason });
      const next = async (...kinds) => {
        for (; ; await new Promise((resume) => setTimeout(resume, 5))) {
          const index = replies.findIndex(({ kind }) => kinds.includes(kind) || kind === "closed");
          if (index >= 0) return replies.splice(index, 1)[0];
        }
      };
      return { replies, next, send: (request) => socket.send(JSON.stringify(request)) };
    };
  });
  return page.evaluate(script, argument).finally(() => page.close());
}

test("a foreign Host or Origin is refused, for the page and for its socket", async () => {
  const own = `127.0.0.1:${viewer.port}`;
  for (const [path, extra, welcome] of [
    ["/", {}, 200],
    ["/socket", UPGRADE, 101],
  ]) {
    for (const [host, origin, expected] of [
      [own, `http://${own}`, welcome],
      ["localhost:9000", "http://localhost:9000", welcome],
      [`example.test:${viewer.port}`, undefined, 403],
      ["127.0.0.1.example.test", "http://127.0.0.1.example.test", 403],
      [own, "http://example.test", 403],
      [own, "http://127.0.0.1:1", 403],
      [own, "null", 403],
    ]) {
      assert.equal(await statusOf(path, { ...extra, host, ...(origin && { origin }) }), expected, `${host} ${origin}`);
    }
  }
});

test("it listens on 127.0.0.1 alone", () => {
  const port = viewer.port.toString(16).toUpperCase().padStart(4, "0");
  const sockets = readFileSync("/proc/net/tcp", "utf8").split("\n");
  const listening = sockets.map((line) => line.trim().split(/\s+/)).filter((fields) => fields[3] === "0A");
  const addresses = listening.map((fields) => fields[1]).filter((address) => address.endsWith(port));
  assert.deepEqual(addresses, [`0100007F:${port}`]);
});

test("no request makes it read a file", async () => {
  writeFileSync(join(folder, "island.txt"), "ssi\n");
  for (const path of ["/island.txt", "/viewer/../island.txt", `/${folder}/island.txt`]) {
    assert.equal(await statusOf(path), 404, path);
  }
  const answers = await withSockets(viewer.url, async () => {
    const [tab, answers] = [window.connect(), []];
    await tab.next("accepted");
    for (const key of ["map", "density_map", "design.file", "params.map", "MAP"]) {
      tab.send({ kind: "configure", values: { [key]: "island.txt" } });
      answers.push((await tab.next("accepted", "refused")).faults?.[0].message);
    }
    return answers;
  });
  assert.equal(answers.filter((answer) => /names a file|there is no key/.test(answer)).length, 5, String(answers));
});

test("a tab that draws nothing is sent nothing, while its run goes on", async () => {
  const [queued, last] = await withSockets(viewer.url, async () => {
    const tab = window.connect();
    await tab.next("frame");
    tab.send({ kind: "configure", values: { immune_steps: "0", width: "9", height: "9", max_steps: "5000" } });
    tab.send({ kind: "start" });
    // A picture's file name contains the current step.
    for (let name; name !== "sir-5000.png"; name = (await tab.next("file")).name) {
      tab.send({ kind: "save_picture", style: "colormap" });
    }
    const queued = tab.replies.filter(({ kind }) => kind === "frame").length;
    tab.send({ kind: "ready" });
    return [queued, await tab.next("frame")];
  });
  assert.deepEqual([queued, last.step, last.phase], [0, 5000, "cut_short"]);
  assert.deepEqual([last.curves.every, last.curves.rows.length], [8, 626]);
});

test("a request that is too long or makes no sense closes only its own tab", async () => {
  const requests = [{ kind: "configure", values: { seed: "0".repeat(70_000) } }, { kind: "format" }, { kind: "step" }];
  const outcome = async (requests) => {
    const tabs = requests.map(() => window.connect());
    await Promise.all(tabs.map((tab) => tab.next("frame")));
    tabs.forEach((tab, index) => [requests[index], { kind: "ready" }].forEach(tab.send));
    return Promise.all(tabs.map(async (tab) => (await tab.next("frame")).kind));
  };
  assert.deepEqual(await withSockets(viewer.url, outcome, requests), ["closed", "closed", "frame"]);
});

test("the seventeenth tab is turned away", async (context) => {
  const own = await serve();
  context.after(() => own.stop());
  const reasons = await withSockets(own.url, async () => {
    const firsts = await Promise.all(Array.from({ length: 17 }, () => window.connect().next("form")));
    return firsts.flatMap(({ reason }) => reason ?? []);
  });
  assert.deepEqual(reasons, ["The viewer serves at most 16 tabs. Close one, and reload this one."]);
});

test("tabs share the memory limit, and one that closes frees its simulation", async (context) => {
  const args = ["town", "--set", "size=8192", "--set", "p_h=0.01", "--memory"];
  const needed = await serve([...args, "1M"]).catch(({ message }) => parseFloat(/up to (.*?) MiB/.exec(message)[1]));
  const own = await serve([...args, `${1.5 * needed}M`]);
  context.after(() => own.stop());
  const resident = () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${own.pid}/status`, "utf8"))[1]) * 1024;
  const idle = resident();
  const first = await openTab(browser, own.url);
  const { page } = await open(browser, own.url);
  await shows(page, "#trouble", /^a run needs up to .* of memory, .* as other tabs hold/);

  const held = resident() - idle;
  assert.ok(held > 8192 ** 2 / 2);
  await first.page.close();
  for (let tries = 0; resident() - idle > held / 2; tries++) {
    assert.ok(tries < 600, `${resident() - idle} bytes are left of ${held}`);
    await page.waitForTimeout(50);
  }
  await page.reload();
  await shows(page, "#status", /^Ready/);
});

test("Ctrl-C ends it, and the page says so", async () => {
  const own = await serve(["custom"]);
  const { page } = await openTab(browser, own.url);
  await page.click("#play");
  assert.equal(await own.stop("SIGINT"), 130);
  await shows(page, "#trouble", /^The viewer has stopped/);
  assert.equal(await page.textContent("#steps-a-second"), "–");
  assert.ok(await page.$eval("#settings", (settings) => settings.inert));
});

test("what cannot be shown is refused before it listens", () => {
  for (const [args, status, message] of [
    [["--port", String(viewer.port)], 1, /port \d+ is in use/],
    [["twon"], 2, /did you mean `town`/],
    [["missing.toml"], 2, /cannot read missing.toml/],
    [["sir", "--set", "p_infect=2"], 2, /`p_infect` must be a number from 0 to 1/],
    [["town", "--set", "size=9000", "--memory", "10M"], 2, /only 10.0 MiB is available/],
  ]) {
    const ended = spawnSync(EPIGRID, ["view", "--no-open", ...args], {
      cwd: folder,
      encoding: "utf8",
      timeout: 60_000,
    });
    assert.deepEqual([ended.status, ended.stdout], [status, ""]);
    assert.match(ended.stderr, message);
  }
});
