"""Runs the experiments, redraws their figures in results/figures, and rewrites their tables in docs/.

It fails if a measured value is further from the known one than its tolerance.
"""

import argparse
from pathlib import Path

from . import animations, made_up_counts, made_up_maps, real_outbreaks, risk_map
from .finding import markdown_table
from .runner import ROOT, ExperimentRunner
from .studies import STUDIES, publish


def main() -> None:
    everything = ["rasters", *STUDIES, "animations", "risk-map", "calibration"]
    parser = argparse.ArgumentParser("scripts/figures", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these, of: {', '.join(everything)}")
    parser.add_argument("--reuse", action="store_true", help="keep the runs that are in target/findings")
    parser.add_argument("--counts", type=Path, metavar="FOLDER", help="fit the real counts of docs/real-outbreaks.md")
    args = parser.parse_args()
    names = args.names or ([] if args.counts else everything)
    if unknown := [name for name in names if name not in everything]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(everything)}")

    runner, figures = ExperimentRunner(ROOT / "target" / "findings", args.reuse), ROOT / "results" / "figures"
    if args.counts:
        real_outbreaks.publish(args.counts, runner, figures, ROOT / "docs")
    if "rasters" in names:
        made_up_maps.draw(ROOT / "experiments" / "maps")
    if "animations" in names:
        animations.draw(figures)
    if "risk-map" in names:
        risk_map.draw(figures)
    if "calibration" in names:
        made_up_counts.write()
        made_up_counts.draw(figures)
    if failed := publish([name for name in names if name in STUDIES], runner, figures, ROOT / "docs"):
        table = markdown_table([check.row() for check in failed])
        raise SystemExit(f"These values are not as they should be:\n{table}")


if __name__ == "__main__":
    main()
