"""Plotly figures as plain data. The page lays them out, since only it can measure their text.

Besides `data` and `layout`, a figure may have `rows`, the names down its side, and `panels`, a
heading for each trace that is to have axes of its own. Its `note` follows its caption.
"""

import html
from collections.abc import Mapping, Sequence
from typing import Any

from rxneval.report.document import Label, Percent

Plot = dict[str, Any]

# A model keeps its colour. The first six are from Okabe and Ito, "Color universal design" (2008).
# Each shows on white and on the dark theme.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c62d9", "#a39e14",
    "#a9714b", "#e0306a", "#1fc2b8", "#5f8f1e", "#b03fb8", "#ff8f73", "#4a5cf0", "#7fd13b",
    "#c22e2e", "#b9a2f2", "#3d8491", "#d9b98a",
)  # fmt: skip
_INTERVAL_NOTE = "Bars are 95% confidence intervals"
_POOLED_COLOUR = "#7d8896"
# For series that are not models, such as failure stages: Paul Tol's "light" scheme.
_CATEGORY_COLOURS = (
    "#77aadd",
    "#ee8866",
    "#eedd88",
    "#ffaabb",
    "#44bb99",
    "#99ddff",
    "#dddddd",
    "#bbcc33",
)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "star")


def dot_figure(
    rows: Sequence[Label], panels: Mapping[str, Sequence[Percent]], axis: str, signed: bool = False
) -> Plot:
    """Return a dot plot, with a dot and its interval for each row in each panel."""
    marker = {"color": list(map(_colour, rows)), "size": 10}
    traces = [
        _trace_with_error_bars(
            estimates, "x", [f"{row} {name}".strip() for row in rows], _POOLED_COLOUR
        )
        | {"y": list(range(len(rows))), "mode": "markers", "marker": marker, "cliponaxis": False}
        for name, estimates in panels.items()
    ]
    scale = {"zeroline": True, "rangemode": "tozero"} if signed else {"range": [-3, 103]}
    layout = {"xaxis": {"title": {"text": axis}, **scale}, "showlegend": False}
    sides = {"rows": list(map(str, rows)), "panels": [*panels]}
    return {"data": traces, "layout": layout, "note": _INTERVAL_NOTE, **sides}


def stacked_figure(
    rows: Sequence[Label], series: Mapping[str, Sequence[Percent]], axis: str
) -> Plot:
    """A bar of shares for each row. A series keeps its colour even if an earlier one is empty."""
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": [estimate.percent for estimate in estimates],
            "y": list(range(len(rows))),
            "text": [
                f"{estimate.percent:.0f}" if (estimate.percent or 0) >= 8 else ""
                for estimate in estimates
            ],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "textfont": {"color": "#1b2430"},
            "hovertext": [_escape(f"{name}: {estimate}") for estimate in estimates],
            "hoverinfo": "text",
            "marker": {"color": _CATEGORY_COLOURS[place % len(_CATEGORY_COLOURS)]},
        }
        for place, (name, estimates) in enumerate(series.items())
        if any(estimate.percent for estimate in estimates)
    ]
    scale = {"title": {"text": axis}, "range": [0, 100]}
    layout = {"xaxis": scale, "barmode": "stack", "showlegend": True}
    return {"data": traces, "layout": layout, "rows": list(map(str, rows))}


def line_figure(
    steps: Sequence[str], series: Mapping[Label, Sequence[Percent]], x_axis: str, y_axis: str
) -> Plot:
    """Return a line chart with error bars, with one line for each run."""
    traces = []
    for place, (label, estimates) in enumerate(series.items()):
        shift = min(0.6, 0.05 * len(series)) * ((place + 0.5) / len(series) - 0.5)
        colour = _colour(label)
        symbol = label.style_indices[1] if label.style_indices else place
        trace = _trace_with_error_bars(
            estimates, "y", [f"{label}, {x_axis} {step}" for step in steps], colour
        )
        trace["error_y"] |= {"thickness": 0.6}
        trace |= {
            "name": str(label),
            "x": [step + shift for step in range(len(steps))],
            "mode": "lines+markers",
            "line": {
                "color": colour,
                "width": 1.5,
                "dash": "solid" if label.style_indices else "dash",
            },
            "marker": {"color": colour, "symbol": _SYMBOLS[symbol % len(_SYMBOLS)], "size": 8},
        }
        traces.append(trace)
    ticks = {"tickvals": list(range(len(steps))), "ticktext": list(steps), "showgrid": False}
    layout = {
        "height": 320,
        "showlegend": True,
        "xaxis": {"title": {"text": x_axis}, **ticks},
        "yaxis": {"title": {"text": y_axis}, "range": [-2, 102]},
    }
    return {"data": traces, "layout": layout, "note": _INTERVAL_NOTE}


def count_figure(series: Mapping[str, Mapping[int, int]], x_axis: str, y_axis: str) -> Plot:
    """Stacked bars of how often each whole number occurs."""
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": list(counts),
            "y": list(counts.values()),
            "width": 0.8,
            "marker": {"color": _CATEGORY_COLOURS[place]},
        }
        for place, (name, counts) in enumerate(series.items())
        if counts
    ]
    values = [value for counts in series.values() for value in counts] or [0]
    tallest = max(sum(counts.get(value, 0) for counts in series.values()) for value in values)
    span = [min(values) - 0.6, max(*values, min(values) + 4) + 0.6]
    x_scale = {"range": span, "dtick": 1 + (max(values) - min(values)) // 12, "showgrid": False}
    layout = {
        "height": 220,
        "barmode": "stack",
        "showlegend": True,
        "xaxis": {"title": {"text": x_axis}, **x_scale},
        "yaxis": {"title": {"text": y_axis}, "dtick": 1 + tallest // 6},
    }
    return {"data": traces, "layout": layout}


def _trace_with_error_bars(
    estimates: Sequence[Percent], along: str, where: Sequence[str], colour: str
) -> dict[str, Any]:
    spans = []
    for estimate in estimates:
        value = estimate.percent or 0
        low, high = estimate.interval or (value, value)
        spans.append((value, low, high))
    return {
        "type": "scatter",
        along: [estimate.percent for estimate in estimates],
        f"error_{along}": {
            "array": [high - value for value, _, high in spans],
            "arrayminus": [value - low for value, low, _ in spans],
            "color": colour,
            "thickness": 1.3,
            "width": 0,
        },
        "hovertext": [
            _escape(f"{at}: {estimate}") for at, estimate in zip(where, estimates, strict=True)
        ],
        "hoverinfo": "text",
    }


def _colour(label: Label) -> str:
    return PALETTE[label.style_indices[0] % len(PALETTE)] if label.style_indices else _POOLED_COLOUR


def _escape(text: str) -> str:
    """Escape a label, in which Plotly would otherwise interpret tags."""
    return html.escape(text, quote=False)
