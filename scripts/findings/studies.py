"""The list of studies. A study's name is also the name of its figure, and of its tables' markers in the docs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from . import control, covid, initial_states, landscapes, sensitivity, style, theory, thresholds, town, walkers
from .finding import Check, Finding, markdown_table, replace_table
from .runner import ExperimentRunner

STUDIES: dict[str, Callable[[ExperimentRunner], Finding]] = {
    "communities": initial_states.communities,
    "start-places": initial_states.placements,
    "covid": covid.far_contacts,
    "thresholds": thresholds.study,
    "town-vaccination": town.vaccination,
    "town-facilities": town.facilities,
    "crowding": walkers.crowding,
    "virulence": walkers.virulence,
    "sensitivity": sensitivity.study,
    "seasonal": control.seasons,
    "ward-trigger": control.ward_trigger,
    "ring-vaccination": control.ring_vaccination,
    "sis-critical": control.critical_sis,
    "culling": landscapes.culling,
    "cities-or-front": landscapes.cities_or_front,
    "critical-outbreak": theory.critical_outbreak,
    "small-outbreaks": theory.small_outbreaks,
    "well-mixed": theory.well_mixed,
    "presets": covid.presets,
}


def publish(names: Iterable[str], runner: ExperimentRunner, figures: Path, docs: Path) -> list[Check]:
    """Runs the named studies, writes their figures and tables, and returns the checks that fail."""
    failed: list[Check] = []
    for name in names:
        print(f"\n== {name}", flush=True)
        finding = STUDIES[name](runner)
        if finding.figure:
            style.save(finding.figure, figures / f"{name}.png")
        for page, rows in finding.tables_by_page().items():
            print(markdown_table(rows))
            replace_table(docs / page, name, rows)
        failed += (check for check in finding.checks if not check.passes())
    return failed
