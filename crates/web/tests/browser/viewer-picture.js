// Redraws results/figures/viewer.png. Run it with `node` after `cargo build --release`.

import { fileURLToPath } from "node:url";
import { launch } from "./support.js";
import { openTab, serve, shows } from "./viewer-support.js";

const STEPS = 70;
const SETTINGS = "seed=1 size=124 p_infect=0.12 latent_steps=2 density=0.9 p_vaccinated=0.04 initial_infected=5";

const viewer = await serve(["sir", ...SETTINGS.split(" ").flatMap((setting) => ["--set", setting])]);
const browser = await launch();
const { page } = await openTab(browser, viewer.url);
for (let step = 0; step < STEPS; step++) await page.keyboard.press("n");
await shows(page, "#round", STEPS);
await page.screenshot({ path: fileURLToPath(new URL("../../../../results/figures/viewer.png", import.meta.url)) });
await Promise.all([browser.close(), viewer.stop()]);
