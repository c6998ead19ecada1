"""Makes the counts that docs/calibration.md fits, without epigrid, and draws that page's fit beside the truth."""

import re
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from . import bands, style
from .runner import ROOT, Results, run_epigrid

COUNTS = Path("experiments/data/regions.csv")
FIRST_ROW, OFFSET, DAYS = date(2025, 1, 6), 14, 70
# The people and the first cases.
REGIONS = {"North": (2_000_000, 300), "South": (700_000, 40)}
WEEKDAYS = [0.9, 1.2, 1.2, 1.15, 1.1, 0.8, 0.65]


def simulate(region: str) -> pl.DataFrame:
    """Each day's reports, and the true Rt."""
    (people, exposed), steps = REGIONS[region], OFFSET + DAYS
    rng = np.random.default_rng(people)
    r0 = np.interp(np.arange(steps), [28, 38, 56, 68], [1.9, 0.8, 0.8, 1.25])
    susceptible, infectious, infections, rt = people - exposed, 0, [exposed], [r0[0]]
    for step in range(1, steps):
        infected = rng.binomial(susceptible, -np.expm1(-r0[step] / 4 * infectious / people))
        onsets, recoveries = rng.binomial(exposed, 0.4), rng.binomial(infectious, 0.25)
        susceptible, exposed = susceptible - infected, exposed + infected - onsets
        infectious += onsets - recoveries
        infections.append(infected)
        rt.append(r0[step] * susceptible / people)

    def expected(share: float, mean: float, sd: float) -> list[float]:
        days = np.repeat(np.arange(steps), infections)
        days += np.rint(rng.gamma((mean / sd) ** 2, sd**2 / mean, days.size)).astype(int)
        return list(share * np.bincount(days, minlength=steps)[OFFSET:steps])

    cases = expected(0.25, 6, 3) * np.resize(WEEKDAYS, DAYS) * rng.gamma(50, 1 / 50, DAYS)
    return pl.DataFrame(
        {
            "date": [FIRST_ROW + timedelta(day) for day in range(DAYS)],
            "region": region,
            "new_cases": rng.poisson(cases),
            "total_deaths": rng.poisson(expected(0.01, 18, 7)).cumsum(),
            "rt": rt[OFFSET:],
        }
    )


def write() -> None:
    pl.concat(map(simulate, REGIONS)).drop("rt").sort("date", "region").write_csv(ROOT / COUNTS)


def draw(figures: Path) -> None:
    page = (ROOT / "docs" / "calibration.md").read_text(encoding="utf-8")
    figure, panels = style.panels(1, 3)
    with tempfile.TemporaryDirectory() as folder:
        experiment, results = Path(folder, "fit.toml"), Results(Path(folder, "fit"))
        experiment.write_text(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0])
        run_epigrid("calibrate", experiment, "--out", results.folder, f"--set=calibrate.data={ROOT / COUNTS}")
        series, rt = bands.by_series(results), bands.dated(results.table("states").filter(name="rt"))
    for panel, (name, rows) in zip(panels, series.items(), strict=False):
        bands.draw(panel, rows)
        bands.draw_counts(panel, rows)
        panel.set(title=f"{name.capitalize()} a day", ylim=(0, 2 * np.nanmax(rows["observed"].to_numpy())))
    truth = simulate("North")
    bands.draw(panels[2], rt.filter(pl.col("date") >= FIRST_ROW))
    panels[2].plot(truth["date"], truth["rt"], **style.THEORY_LINE)
    panels[2].set(title="Rt, with the true one dashed", ylim=0)
    style.legend(figure)
    style.save(figure, figures / "calibration.png")
