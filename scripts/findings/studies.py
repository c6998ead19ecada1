"""Every study, by the name of its figure and of its markers in the docs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from . import covid, sensitivity, starts, style, theory, thresholds, town, walkers
from .finding import Check, Finding, markdown, rewrite
from .lab import Lab

STUDIES: dict[str, Callable[[Lab], Finding]] = {
    "communities": starts.communities,
    "start-places": starts.places,
    "covid": covid.spread,
    "thresholds": thresholds.study,
    "town-vaccination": town.vaccination,
    "town-facilities": town.facilities,
    "crowding": walkers.crowding,
    "virulence": walkers.virulence,
    "sensitivity": sensitivity.study,
    "critical-outbreak": theory.critical,
    "small-outbreaks": theory.small_outbreaks,
    "well-mixed": theory.well_mixed,
    "presets": covid.presets,
}


def publish(names: Iterable[str], lab: Lab, figures: Path, docs: Path) -> list[Check]:
    """Makes these studies' figures and tables, and returns the checks that fail."""
    failed: list[Check] = []
    for name in names:
        print(f"\n== {name}", flush=True)
        finding = STUDIES[name](lab)
        if finding.figure:
            style.save(finding.figure, figures / f"{name}.png")
        for page, rows in finding.tables().items():
            print(markdown(rows))
            rewrite(docs / page, name, rows)
        failed += (check for check in finding.checks if not check.holds())
    return failed
