"""The three views of a town, on 10 rows of 30 cells. Pictures are judged by their pixels."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from epigrid.town import map2colormap, map2fancy_image, map2txt, mapInit

EMPTY, WATER, FACILITY, HEALTHY, IMMUNE, INFECTED, DEAD = LABELS = 0, 1, 2, 5, 6, 10, 20
WHITE, GREY, BLACK = (255, 255, 255), (128, 128, 128), (0, 0, 0)
RED, GREEN, BLUE, MAGENTA = (255, 0, 0), (0, 128, 0), (0, 0, 255), (255, 0, 255)
PICTURES = [map2colormap, map2fancy_image]


@pytest.fixture
def grid():
    town = mapInit(10, 30, p_ii=0.1, seed=1)
    town[0, :7] = LABELS
    town[9, :7] = LABELS[::-1]
    return town


def colors(figure):
    """A function from a cell, and a place within it, to the colour there."""
    figure.set_dpi(200)
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())

    def at(row, column, down=0.0, right=0.0):
        x, y = figure.axes[0].transData.transform((column + right, row + down))
        return tuple(pixels[int(len(pixels) - y), int(x), :3])

    return at


def test_text_has_a_character_for_each_cell_and_is_printed(grid, capsys):
    text = map2txt(grid)
    characters = dict(zip(LABELS, ".wMhHix", strict=True))
    assert text.splitlines() == ["".join(characters[label] for label in row) for row in grid]
    assert text.startswith(".wMhHix")
    assert capsys.readouterr().out == text + "\n"


def test_the_colormap_fills_each_cell_with_its_colour(grid):
    at = colors(map2colormap(grid))
    expected = dict(zip(LABELS, [WHITE, BLUE, MAGENTA, GREY, GREEN, RED, BLACK], strict=True))
    for cell, label in np.ndenumerate(grid):
        assert at(*cell) == at(*cell, 0.4, 0.4) == at(*cell, -0.4, -0.4) == expected[label]


def test_the_fancy_image_has_a_symbol_for_each_cell(grid):
    at = colors(map2fancy_image(grid))
    places = [(0, 0), (0, 0.24), (-0.24, 0), (0.2, 0.2), (-0.2, 0.2), (0, 0.38), (0.41, 0.41)]
    expected = {
        EMPTY: [WHITE] * 7,
        WATER: [BLUE] * 7,
        FACILITY: [RED, RED, RED, WHITE, WHITE, RED, WHITE],
        HEALTHY: [BLACK] * 6 + [WHITE],
        IMMUNE: [GREEN] * 6 + [WHITE],
        INFECTED: [RED] * 6 + [WHITE],
        DEAD: [BLACK, WHITE, WHITE, BLACK, BLACK, BLACK, WHITE],
    }
    for cell, label in np.ndenumerate(grid):
        assert [at(*cell, *place) for place in places] == expected[label], cell


@pytest.mark.parametrize("picture", PICTURES)
def test_cells_are_square_and_row_0_is_on_top(picture, grid):
    figure = picture(grid)
    figure.canvas.draw()
    ax = figure.axes[0]
    first, right, below = ax.transData.transform([(0, 0), (1, 0), (0, 1)])
    assert first[1] - below[1] == pytest.approx(right[0] - first[0]) and right[0] > first[0]
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.5, 29.5), (9.5, -0.5))


@pytest.mark.parametrize("picture", PICTURES)
def test_colours_do_not_depend_on_which_labels_there_are(picture):
    assert colors(picture(np.full((10, 30), INFECTED)))(4, 7) == RED


@pytest.mark.parametrize("picture", PICTURES)
def test_a_picture_goes_into_the_users_own_axes(picture, grid):
    figure, (left, right) = plt.subplots(1, 2)
    assert picture(grid, ax=right, legend=False) is figure
    assert right.images and not left.images and right.get_legend() is None
    assert plt.get_fignums() == [figure.number]


@pytest.mark.parametrize("view", [map2txt, *PICTURES])
def test_an_unknown_label_is_named(view, grid):
    grid[3, 4] = 7
    with pytest.raises(ValueError, match="7, in row 3 and column 4"):
        view(grid)
