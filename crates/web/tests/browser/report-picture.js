// Redraws results/figures/report.png. Run it with `node` after `cargo build --release`.

import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { epigrid, launch, open, scratch } from "./support.js";

const inRepository = (path) => fileURLToPath(new URL(`../../../../${path}`, import.meta.url));
const folder = join(scratch(), "threshold");
epigrid([
  "run",
  inRepository("experiments/threshold.toml"),
  "--out",
  folder,
  "--set",
  "series=true",
  "--set",
  "replicas=100",
]);
epigrid(["report", folder]);

const browser = await launch();
const { page } = await open(browser, pathToFileURL(join(folder, "report.html")).href, { width: 1180, height: 770 });
await page.screenshot({ path: inRepository("results/figures/report.png") });
await browser.close();
