// What the viewer keeps when settings change, which runs it can show, and how it is reached through a proxy.

import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import { PHONE, epigrid, launch, scratch } from "./support.js";
import { boxOf, counts, fill, number, openTab, runToTheEnd, saved, serve, shows } from "./viewer-support.js";

const [browser, viewer, folder] = [await launch(), await serve(), scratch()];
after(() => Promise.all([browser.close(), viewer.stop()]));

async function tabAt(context, url, viewport = undefined) {
  const { page, problems } = await openTab(browser, url, viewport);
  context.after(() => page.close().then(() => assert.deepEqual(problems, [])));
  return page;
}

const tabWith = (context, fragment, viewport) => tabAt(context, `${viewer.url}#${fragment}`, viewport);

test("walkers shows its health as a number, a curve and a shade, also on a phone", async (context) => {
  const settings = { width: 20, height: 20, people: 40, initial_infected: 40, damage: 0.1, max_steps: 9 };
  const page = await tabWith(context, `model=walkers&${new URLSearchParams(settings)}`, PHONE);
  await boxOf(page, [255, 165, 0]);
  await runToTheEnd(page);
  const args = Object.entries(settings).flatMap(([name, value]) => ["--set", `${name}=${value}`]);
  const health = Number(
    epigrid(["sim", "walkers", ...args])
      .trim()
      .split(/\s+/)
      .at(-1),
  );
  await shows(page, '#step-outputs div:has-text("mean_health") span', health.toPrecision(3));
  const hasInk = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  assert.ok(await page.getByRole("img", { name: "mean_health, round by round" }).evaluate(hasInk));
  const darkReds = await page.$eval("#grid", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && red > 60 && red < 250 && data[at + 1] === 0 && data[at + 3]).length;
  });
  assert.ok(darkReds > 100, `${darkReds} pixels are dark red`);
  assert.ok(await page.locator("#totals dt", { hasText: "attack_rate" }).isVisible());
});

test("clearing a value, raising max_steps and setting an import all go on from the same round", async (context) => {
  const town = await tabWith(context, "model=town&care_p_d=0.01&max_steps=3");
  await runToTheEnd(town);
  await fill(town, "care_p_d", "");
  await fill(town, "max_steps", 5);
  await shows(town, "#status", /^Paused at round 3/);
  await fill(town, "width", 30);
  await shows(town, "#notice", /^Back at round 0/);

  const sir = await tabWith(context, "model=sir&p_infect=0");
  await runToTheEnd(sir);
  const round = await number(sir, "#round");
  await fill(sir, "p_import", 0.5);
  await shows(sir, "#status", /^Paused/);
  await sir.click("#step");
  await shows(sir, "#round", round + 1);
  assert.ok((await number(sir, "#active")) > 1000);
});

test("a chance can be compared on one map, and the address brings all of it back", async (context) => {
  const page = await tabWith(context, "model=town&width=40");
  const map = await saved(page, "#save-picture");
  await page.click("#step");
  await fill(page, "p_i", 0.31);
  await page.click("#cancel");
  await shows(page, "#status", /^Ready/);
  await fill(page, "p_d", 0.02);
  await page.waitForFunction(() => /p_d=0.02.*run_seed=/.test(location.hash));
  assert.ok(map.equals(await saved(page, "#save-picture")));
  assert.match(String(await saved(page, "#save-experiment")), /--run-seed \d+/);

  const copy = await tabAt(context, await page.evaluate(() => location.href));
  for (const model of ["sir", "town"]) {
    await copy.selectOption("#model", model);
    await copy.waitForFunction((model) => document.title.startsWith(model), model);
  }
  assert.equal(await copy.inputValue('[name="p_i"]'), "0.31");
  assert.ok(map.equals(await saved(copy, "#save-picture")));
});

test("while a value is refused, other changes say that they wait, and a phone shows why", async (context) => {
  const page = await tabWith(context, "model=sir", PHONE);
  await page.click("#show-settings");
  await fill(page, "p_infect", 2);
  await fill(page, "density", 0.5);
  await shows(page, '.field:has([name="density"]) .error', "Not applied until p_infect is corrected.");
  const isOnTop = (message) => {
    const { x, y } = message.getBoundingClientRect();
    return document.elementFromPoint(x + 4, y + 4) === message;
  };
  assert.ok(await page.$eval("#form-trouble", isOnTop));
  await page.locator('[name="p_infect"]').selectText();
  await page.keyboard.type("0.4");
  assert.match(String(await saved(page, "#save-experiment")), /p_infect = 0.4/);
});

test("Escape leaves a field as it was, and no click is advised where no one can be infected", async (context) => {
  const page = await tabWith(context, "model=sir&width=3&height=3");
  await page.locator('[name="width"]').pressSequentially("7");
  await page.keyboard.press("Escape");
  await page.keyboard.press("n");
  await shows(page, "#round", 1);
  assert.equal(await page.inputValue('[name="width"]'), "3");
  assert.match(await page.textContent("#key-list"), /Enter.*Esc/);
  await runToTheEnd(page);
  await shows(page, "#status", /and no one can be\.$/);
});

test("a run of a results folder is the one that `replay` repeats", async (context) => {
  writeFileSync(join(folder, "map.txt"), `${"s".repeat(30)}\n`.repeat(20) + `i${"s".repeat(29)}\n`);
  writeFileSync(join(folder, "e.toml"), "model = 'sir'\nreplicas = 4\nparams.map = 'map.txt'\nsweep.p_infect = [0.2]");
  epigrid(["run", "e.toml", "--out", "r"], folder);
  epigrid(["run", "e.toml", "--out", "r", "--set", "p_infect=[0.1, 0.2]"], folder);
  const args = ["r", "--point", "1", "--replica", "3"];
  const [own, run] = [await serve(args, folder), JSON.parse(epigrid(["replay", ...args, "--json"], folder))];
  context.after(() => own.stop());
  const page = await tabAt(context, own.url);
  await runToTheEnd(page);
  await shows(page, "#round", run.steps);
  assert.deepEqual([(await counts(page)).recovered, run.params.p_infect], [run.final_recovered, 0.1]);
  writeFileSync(join(folder, "saved.toml"), await saved(page, "#save-experiment"));
  epigrid(["sim", "saved.toml", "--json"], folder);
});

test("it works beneath a proxy's path once that host is allowed", async (context) => {
  const [prefix, proxy, sockets] = ["/user/ann/proxy/8642", createServer(), []];
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${proxy.address().port}`;
  const own = await serve(["--allow-host", host, "--allow-host", "hub.example.test"]);
  // Like nginx, the proxy replaces `Host` and passes `Origin` on.
  const forwarded = ({ url, headers }) => ({
    path: url.startsWith(prefix) ? url.slice(prefix.length) : "/missing",
    headers: { ...headers, host: `127.0.0.1:${own.port}` },
  });
  proxy.on("request", (incoming, outgoing) => {
    const relay = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    request({ host: "127.0.0.1", port: own.port, ...forwarded(incoming) }, relay).end();
  });
  proxy.on("upgrade", (incoming, socket) => {
    const [{ path, headers }, inner] = [forwarded(incoming), connect(own.port, "127.0.0.1")];
    inner.write(
      `GET ${path} HTTP/1.1\r\n${Object.entries(headers)
        .map((pair) => `${pair.join(": ")}\r\n`)
        .join("")}\r\n`,
    );
    socket.pipe(inner).pipe(socket);
    sockets.push(...[socket, inner].map((end) => end.on("error", () => {})));
  });
  context.after(() => {
    sockets.forEach((socket) => socket.destroy());
    proxy.close().closeAllConnections();
    return own.stop();
  });
  const page = await tabAt(context, `http://${host}${prefix}/`);
  await page.click("#step");
  await shows(page, "#round", 1);

  for (const [port, headers, expected] of [
    [own.port, { host: "hub.example.test", origin: "https://hub.example.test" }, 200],
    [own.port, { host: "hub.example.test", origin: "https://hub.example.test:444" }, 403],
    [own.port, { host: "other.example.test" }, 403],
    [viewer.port, { origin: "https://hub.example.test" }, 403],
  ]) {
    const [reply] = await once(request({ host: "127.0.0.1", port, headers, agent: false }).end(), "response");
    assert.equal(reply.destroy().statusCode, expected, JSON.stringify(headers));
  }
});
