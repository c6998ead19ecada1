"""`Results.plot` picks the picture that suits the sweep, and draws the tables' own numbers."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import epigrid
from support import SWEEP

PROBABILITIES = [0.3, 0.05, 0.1]
SAMPLED = {"p_infect": {"from": 0.01, "to": 0.3}, "density": {"from": 0.5, "to": 1}}


def run(sweep, **more):
    return epigrid.run({"model": "sir", "replicas": 4, "params": {"height": 9}, "sweep": sweep} | more)


def drawn(results, *args, **options):
    figure = results.plot(*args, **options)
    figure.canvas.draw()
    return figure.axes[0]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_series_give_a_curve_for_each_point():
    results = epigrid.run(SWEEP)
    ax = drawn(results)
    assert legend(ax) == ["p_infect = 0.05", "p_infect = 0.1", "p_infect = 0.3"]
    assert ax.lines[1].get_ydata().tolist() == results.curves.filter(point=1)["active_mean"].to_list()
    assert drawn(results, "attack_rate").get_xlabel() == "p_infect"


def test_the_series_of_one_point_give_a_curve_for_each_state():
    ax = drawn(epigrid.run({"model": "town", "replicas": 3, "output": {"series": True}}))
    assert legend(ax) == ["healthy", "vaccinated", "recovered", "infected", "dead"]
    assert len({str(line.get_color()) for line in ax.lines}) == 5


def test_one_number_gives_a_line_with_its_interval():
    results = run({"p_infect": PROBABILITIES, "boundary": ["closed", "torus"]})
    ax, torus = drawn(results), results.summary.filter(boundary="torus").sort("p_infect")
    assert legend(ax) == ["boundary = closed", "boundary = torus"]
    assert np.array_equal(ax.lines[1].get_xydata(), torus.select("p_infect", "attack_rate_mean"))
    top = ax.collections[1].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx((torus["attack_rate_mean"] + 2 * torus["attack_rate_se"]).max())


def test_two_numbers_give_a_heat_map():
    results = run({"density": [1, 0.5], "p_infect": PROBABILITIES})
    ax = drawn(results, "steps")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("p_infect", "density")
    expected = results.summary.sort("density", "p_infect")["steps_mean"].to_numpy().reshape(2, 3)
    assert np.array_equal(ax.images[0].get_array(), expected)


def test_words_and_endless_durations_are_named_on_the_axis():
    ax = drawn(run({"immune_steps": [np.inf, 0]}, max_steps=9), "major")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "inf"]


def test_a_log_range_gets_a_log_axis_and_size_is_an_axis_too():
    assert drawn(run({"p_infect": {"from": 0.001, "to": 1, "count": 4, "scale": "log"}})).get_xscale() == "log"
    assert drawn(run({"size": [4, 8]}, params={}, replicas=1)).lines[0].get_xdata().tolist() == [4, 8]


def test_designs_give_scatter_plots_or_sobol_indices():
    figure = run(SAMPLED, design={"kind": "lhs", "samples": 9}).plot()
    assert [(ax.get_xlabel(), len(ax.collections[0].get_offsets())) for ax in figure.axes] == [
        (key, 9) for key in SAMPLED
    ]
    results = run(SAMPLED, design={"kind": "saltelli", "samples": 8})
    indices = results.sensitivity.filter(output="attack_rate")
    assert [bar.get_width() for bar in drawn(results).patches] == [*indices["s1"], *indices["st"]]


def test_no_sweep_gives_a_histogram_in_the_users_own_axes():
    figure, ax = plt.subplots()
    assert run({}).plot(ax=ax) is figure
    assert sum(bar.get_height() for bar in ax.patches) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "atack_rate"}, "`attack_rate`"),
        ({"kind": "pie"}, "pie"),
        ({"kind": "curves"}, "series"),
        ({"kind": "heatmap"}, "varies 1"),
    ],
)
def test_a_picture_that_cannot_be_drawn_is_refused(options, message):
    with pytest.raises(epigrid.InputError, match=message):
        run({"p_infect": PROBABILITIES}).plot(**options)
    assert plt.get_fignums() == []
