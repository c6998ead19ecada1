"""Fits and forecasts the outbreaks of docs/real-outbreaks.md. Their counts are not in the repository."""

import json
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from . import bands, style
from .finding import Row, markdown_table, replace_table
from .runner import ROOT, ExperimentRunner, Results, run_epigrid

# For each outbreak, the file of counts and the title of its panels.
OUTBREAKS = {
    "school": ("school_influenza_1978.csv", "A boarding school, 1978"),
    "italy": ("italy_covid_2020.csv", "Italy, 2020"),
    "austria": ("austria_covid_2020.csv", "Austria, 2020"),
}
FORECAST_DATES = {
    "italy": [date(2020, 3, 22) + timedelta(weeks=2 * number) for number in range(6)],
    "austria": [date(2020, 4, 1) + timedelta(weeks=2 * number) for number in range(4)],
}
SERIES = ("cases", "deaths")
PAGE = "real-outbreaks.md"
BOYS = 763


def calibrate(name: str, counts: Path, runner: ExperimentRunner, until: date | None) -> tuple[Any, Results]:
    """Returns what the command prints, and its results."""
    out = runner.folder / (f"{name}-{until}" if until else name)
    flags = ["--out", str(out), f"--set=calibrate.data={counts / OUTBREAKS[name][0]}", "--json", *runner.flags(name)]
    flags += [f"--set=calibrate.until={until}"] if until else []
    printed = run_epigrid("calibrate", ROOT / "experiments" / "real" / f"{name}.toml", *flags)
    return json.loads(printed), Results(out)


def number(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def coverage(rows: pl.DataFrame, low: str, high: str) -> str:
    return style.percent(rows.select(pl.col("observed").is_between(low, high).mean()).item())


def fit_rows(printed: dict[str, Any], results: Results) -> list[Row]:
    fitted = (row for row in printed["posterior"] if not row["parameter"].endswith("day"))
    cells = {
        f"`{row['parameter']}`": f"{number(row['q50'])} ({number(row['q05'])} to {number(row['q95'])})"
        for row in fitted
    }
    for name, rows in bands.by_series(results).items():
        cells[f"Days of `{name}` in the 50 % and the 90 % band"] = (
            f"{coverage(rows, 'q25', 'q75')} and {coverage(rows, 'q05', 'q95')} of {rows['observed'].count()}"
        )
    if "in_bed" in bands.by_series(results):
        infections = results.table("states").filter(name="new_infections")["q50"].sum()
        cells["Attack rate, from each day's median"] = style.percent(float(infections) / BOYS)
    cells["Effective sample size"] = (
        f"{printed['effective_sample_size']:.0f}, after {printed['runs']:,} passes"
        f" of a filter of {printed['filter_particles']} runs"
    )
    cells["Warnings"] = " ".join(printed["warnings"]) or "None"
    return [{"Quantity": name, "Median (90 % interval), or result": value} for name, value in cells.items()]


def publish_fits(counts: Path, runner: ExperimentRunner, figures: Path, docs: Path) -> None:
    figure, panels = style.panels(2, len(OUTBREAKS))
    for column, (name, (_, title)) in enumerate(OUTBREAKS.items()):
        printed, results = calibrate(name, counts, runner, None)
        table = fit_rows(printed, results)
        print(markdown_table(table))
        replace_table(docs / PAGE, name, table)
        for panel, (series, rows) in zip(
            panels[column :: len(OUTBREAKS)], bands.by_series(results).items(), strict=True
        ):
            bands.draw(panel, rows)
            bands.draw_counts(panel, rows)
            panel.set(ylabel=series.replace("_", " ").capitalize())
        panels[column].set(title=title)
    style.legend(figure)
    style.save(figure, figures / "fits.png")


def interval_score(count: float, quantiles: list[float]) -> float:
    """The weighted interval score, which is the mean of twice the quantile losses."""
    errors = count - np.array(quantiles)
    shares = np.array(list(bands.QUANTILES.values()))
    return float(2 * np.mean(np.maximum(shares * errors, (shares - 1) * errors)))


def score_forecast(rows: pl.DataFrame, until: date) -> pl.DataFrame:
    """The 14 days after `until`, with the scores of the model and of the same weekday in the latest known week."""
    known = dict(rows.filter(pl.col("date") <= until).drop_nulls("observed").select("date", "observed").iter_rows())
    scored = []
    for row in rows.filter(pl.col("date").is_between(until, until + timedelta(14), "right")).iter_rows(named=True):
        lag = timedelta(weeks=1 if row["date"] <= until + timedelta(7) else 2)
        last, count = known.get(row["date"] - lag), row["observed"]
        if last is None or count is None:
            continue
        errors = [known[day] - known[day - lag] for day in known if day - lag in known]
        spread = np.quantile([*errors, *np.negative(errors)], list(bands.QUANTILES.values()))
        scores = {
            "model": interval_score(count, [row[name] for name in bands.QUANTILES]),
            "last_week": abs(count - last),
            "last_week_bands": interval_score(count, list(np.maximum(last + spread, 0))),
        }
        scored.append(row | scores | {"week": lag.days // 7})
    return pl.DataFrame(scored)


def publish_forecasts(counts: Path, runner: ExperimentRunner, figures: Path, docs: Path) -> None:
    figure, panels = style.panels(len(SERIES), len(FORECAST_DATES))
    table = []
    for column, (name, dates) in enumerate(FORECAST_DATES.items()):
        fits = {until: bands.by_series(calibrate(name, counts, runner, until)[1]) for until in dates}
        for panel, series in zip(panels[column :: len(FORECAST_DATES)], SERIES, strict=True):
            forecasts = [score_forecast(fit[series], until) for until, fit in fits.items()]
            for forecast in forecasts:
                bands.draw(panel, forecast, labelled=forecast is forecasts[0])
            rows = fits[dates[0]][series]
            bands.draw_counts(panel, rows)
            panel.set(ylabel=series.capitalize(), ylim=(0, 1.6 * np.nanmax(rows["observed"].to_numpy())))
            for week, days in enumerate(("1 to 7", "8 to 14"), 1):
                own = pl.concat(forecasts).filter(week=week)
                model, single, banded = own.select("model", "last_week", "last_week_bands").mean().row(0)
                by_date = [forecast.filter(week=week).select("model", "last_week").mean() for forecast in forecasts]
                wins = sum(scores["model"][0] < scores["last_week"][0] for scores in by_date)
                table.append(
                    {
                        "Series": f"{name.capitalize()}, {series}",
                        "Days ahead": days,
                        "The model": f"{model:.1f}",
                        "Last week": f"{single:.1f}",
                        "Last week, with bands": f"{banded:.1f}",
                        "Dates on which it beat last week": f"{wins} of {len(dates)}",
                        "In the 50 % band": coverage(own, "q25", "q75"),
                        "In the 90 % band": coverage(own, "q05", "q95"),
                    }
                )
        panels[column].set(title=OUTBREAKS[name][1])
    print(markdown_table(table))
    replace_table(docs / PAGE, "forecasts", table)
    style.legend(figure)
    style.save(figure, figures / "forecasts.png")


def publish(counts: Path, runner: ExperimentRunner, figures: Path, docs: Path) -> None:
    publish_fits(counts, runner, figures, docs)
    publish_forecasts(counts, runner, figures, docs)
