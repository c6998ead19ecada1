"""The Sobol indices of `sir`'s parameters."""

import numpy as np

from . import style
from .finding import Finding
from .runner import ExperimentRunner

OUTPUTS = {"attack_rate": "Share infected", "peak_active": "Height of the peak", "peak_step": "Step of the peak"}
INDICES = {"s1": "Alone (first order)", "st": "With its interactions (total)"}


def study(runner: ExperimentRunner) -> Finding:
    indices = runner.run("sensitivity").table_of_ended_runs("sensitivity")
    parameters = indices.filter(output="attack_rate").sort("st", descending=True)["parameter"].to_list()
    figure, axes = style.panels(1, len(OUTPUTS), same_y=True)
    table = [{"First-order / total index": f"`{parameter}`"} for parameter in parameters]
    for panel, (output, title) in zip(axes, OUTPUTS.items(), strict=True):
        rows = [indices.filter(output=output, parameter=parameter).row(0, named=True) for parameter in parameters]
        for position, (index, label) in enumerate(INDICES.items()):
            value, low, high = (np.array([row[index + end] for row in rows]) for end in ("", "_low", "_high"))
            y = np.arange(len(parameters)) + 0.38 * (position - 0.5)
            panel.barh(y, value, 0.38, color=style.COLORS[position], label=label)
            panel.hlines(y, low, high, color="black", linewidth=0.9)
        panel.set(title=title, xlabel="Share of the variance")
        panel.sharex(axes[0])
        panel.grid(False, axis="y")
        for cells, row in zip(table, rows, strict=True):
            cells[title] = f"{row['s1']:z.2f} / {row['st']:z.2f}".replace("-", "−")
    axes[0].set_yticks(range(len(parameters)), parameters)
    axes[0].invert_yaxis()
    style.legend(figure)
    return Finding(figure, table)
