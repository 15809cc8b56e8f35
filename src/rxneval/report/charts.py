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
_INTERVALS = "Bars are 95% confidence intervals"
_POOLED = "#7d8896"
# For what is no model, such as a stage: Paul Tol's "light" scheme.
_KINDS = ("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#44bb99", "#99ddff", "#dddddd", "#bbcc33")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "star")


def dot_figure(
    rows: Sequence[Label], panels: Mapping[str, Sequence[Percent]], axis: str, signed: bool = False
) -> Plot:
    """In each panel, a dot with its interval for each row."""
    marker = {"color": list(map(_colour, rows)), "size": 10}
    traces = [
        _estimates(estimates, "x", [f"{row} {name}".strip() for row in rows], _POOLED)
        | {"y": list(range(len(rows))), "mode": "markers", "marker": marker, "cliponaxis": False}
        for name, estimates in panels.items()
    ]
    scale = {"zeroline": True, "rangemode": "tozero"} if signed else {"range": [-3, 103]}
    layout = {"xaxis": {"title": {"text": axis}, **scale}, "showlegend": False}
    sides = {"rows": list(map(str, rows)), "panels": [*panels]}
    return {"data": traces, "layout": layout, "note": _INTERVALS, **sides}


def stacked_figure(
    rows: Sequence[Label], series: Mapping[str, Sequence[Percent]], axis: str
) -> Plot:
    """A bar of shares for each row. A series keeps its colour even if an earlier one is empty."""
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": [each.percent for each in estimates],
            "y": list(range(len(rows))),
            "text": [
                f"{each.percent:.0f}" if (each.percent or 0) >= 8 else "" for each in estimates
            ],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "textfont": {"color": "#1b2430"},
            "hovertext": [_text(f"{name}: {each}") for each in estimates],
            "hoverinfo": "text",
            "marker": {"color": _KINDS[place % len(_KINDS)]},
        }
        for place, (name, estimates) in enumerate(series.items())
        if any(each.percent for each in estimates)
    ]
    scale = {"title": {"text": axis}, "range": [0, 100]}
    layout = {"xaxis": scale, "barmode": "stack", "showlegend": True}
    return {"data": traces, "layout": layout, "rows": list(map(str, rows))}


def line_figure(
    steps: Sequence[str], series: Mapping[Label, Sequence[Percent]], x_axis: str, y_axis: str
) -> Plot:
    traces = []
    for place, (label, estimates) in enumerate(series.items()):
        shift = min(0.6, 0.05 * len(series)) * ((place + 0.5) / len(series) - 0.5)
        colour, symbol = _colour(label), label.look[1] if label.look else place
        trace = _estimates(estimates, "y", [f"{label}, {x_axis} {step}" for step in steps], colour)
        trace["error_y"] |= {"thickness": 0.6}
        trace |= {
            "name": str(label),
            "x": [step + shift for step in range(len(steps))],
            "mode": "lines+markers",
            "line": {"color": colour, "width": 1.5, "dash": "solid" if label.look else "dash"},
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
    return {"data": traces, "layout": layout, "note": _INTERVALS}


def count_figure(series: Mapping[str, Mapping[int, int]], x_axis: str, y_axis: str) -> Plot:
    """Stacked bars of how often each whole number occurs."""
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": list(counts),
            "y": list(counts.values()),
            "width": 0.8,
            "marker": {"color": _KINDS[place]},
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


def _estimates(
    estimates: Sequence[Percent], along: str, where: Sequence[str], colour: str
) -> dict[str, Any]:
    spans = [
        (each.percent or 0, *(each.interval or (each.percent or 0,) * 2)) for each in estimates
    ]
    return {
        "type": "scatter",
        along: [each.percent for each in estimates],
        f"error_{along}": {
            "array": [high - value for value, _, high in spans],
            "arrayminus": [value - low for value, low, _ in spans],
            "color": colour,
            "thickness": 1.3,
            "width": 0,
        },
        "hovertext": [_text(f"{at}: {each}") for at, each in zip(where, estimates, strict=True)],
        "hoverinfo": "text",
    }


def _colour(label: Label) -> str:
    return PALETTE[label.look[0] % len(PALETTE)] if label.look else _POOLED


def _text(text: str) -> str:
    """Plotly reads tags in any label."""
    return html.escape(text, quote=False)
