"""Axes, marks and the painters."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from tables import cars, with_fuel, write

import downslope
from downslope.descent.surface import CostSurface
from downslope.reporting.drawing.chart import ORANGE, Chart, Dots, Picture, pieces
from downslope.reporting.drawing.marks import binned_means, cloud
from downslope.reporting.drawing.png import as_png
from downslope.reporting.drawing.scales import MOST_TICKS, Axis, scale_for
from downslope.reporting.plots.surface import _contours


@given(
    st.floats(-1e12, 1e12, allow_subnormal=False),
    st.floats(0, 1e12, allow_subnormal=False),
    st.sampled_from(["number", "count", "log", "percent"]),
)
def test_an_axis_holds_its_values_under_a_few_distinct_labels(low, width, kind):
    values = np.array([low, low + width])
    scale = scale_for(Axis("", kind), values)
    shares = scale.share(values[values > 1e-300] if kind == "log" else values)
    assert ((shares >= 0) & (shares <= 1)).all()
    assert len({tick.label for tick in scale.ticks}) == len(scale.ticks) <= MOST_TICKS


@pytest.mark.parametrize(
    ("kind", "values", "labels"),
    [
        ("number", [2011, 2019], ["2012", "2014", "2016", "2018"]),
        ("number", [0, 60_000], ["0", "20k", "40k", "60k"]),
        ("log", [1, 1000], ["1", "10", "100", "1000"]),
        ("percent", [-20, 20], ["−20%", "−10%", "0%", "+10%", "+20%"]),
        ("date", [2023.2, 2024.1], ["Apr 2023", "Jul 2023", "Oct 2023", "Jan 2024"]),
    ],
)
def test_ticks(kind, values, labels):
    assert [tick.label for tick in scale_for(Axis("", kind), np.array(values, float)).ticks] == labels


def test_many_rows_become_bins():
    x = np.random.default_rng(0).normal(size=50_000)
    assert {mark.kind for mark in cloud(x, x)} == {"area"}
    assert {mark.kind for mark in cloud(x[:500], x[:500])} == {"dots"}


def test_equal_values_share_a_bin():
    x, y = binned_means(np.array([1.0, 1, 1, 2]), np.array([1.0, 2, 3, 9]), 4)
    assert (list(x), list(y)) == ([1, 2], [2, 9])


def test_a_dot_is_painted_where_it_belongs_whatever_the_labels():
    axis = Axis("日本語 $\\frac$ " * 20, limits=(0, 1))
    chart = Chart("\x1b[0m\ud7ff", axis, axis, [Dots(np.array([0.9]), np.array([0.9]), ORANGE, width=10)])
    pixels = np.asarray(Image.open(io.BytesIO(as_png(Picture("a.png", "", [chart])))).convert("RGB")).astype(int)
    down, across = np.nonzero(np.abs(pixels - ImageColor.getrgb(ORANGE)).max(axis=2) < 12)
    assert across.mean() > 0.8 * pixels.shape[1]
    assert down.mean() < 0.5 * pixels.shape[0]


def test_a_narrow_valleys_contours_are_whole_and_level():
    hessian, minimum, grid = np.array([[1.0, 8.2], [8.2, 81.4]]), np.array([-3.9, 1.2]), np.linspace(-5, 5, 11)
    surface = CostSurface(np.zeros((1, 2)), minimum, 4.5, hessian, (grid, grid), np.full((11, 11), 900.0))
    contours = _contours(surface)
    for ring in pieces(contours.x, contours.y):
        rises = np.einsum("ni,ij,nj->n", ring - minimum, hessian, ring - minimum)
        assert rises == pytest.approx(rises[0])
        assert ring[0] == pytest.approx(ring[-1])


def test_a_model_plots_its_effects():
    figure = downslope.fit(with_fuel(cars()).rename(columns={"km": "$\\frac$"}), "price", form="plain").plot()
    assert len(figure.axes) == 4
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_run_needs_no_matplotlib_and_plot_survives_a_missing_backend():
    code = (
        "import sys, downslope; result = downslope.run('cars.csv', target='price'); "
        "assert 'matplotlib' not in sys.modules; downslope.load_model(result['model']).plot()"
    )
    write(cars())
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"MPLBACKEND": "not_installed"}, check=True)
