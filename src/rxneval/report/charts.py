"""Plotly figures as plain data. The page adds what they share: fonts, margins and the grid."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from rxneval.report.document import Label, Percent

Plot = dict[str, Any]

# Okabe and Ito, "Color universal design" (2008). Markers differ too, for print and for a ninth run.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#f0e442")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "star")
_LABEL_CHARACTERS = 26
_LINE_PIXELS = 16


def dot_figure(
    rows: Sequence[Label],
    series: Mapping[str, Sequence[Percent]],
    axis: str,
    signed: bool = False,
) -> Plot:
    """A dot with its interval for each row and series."""
    traces = []
    for place, (name, estimates) in enumerate(series.items()):
        shift = 0.7 * ((place + 0.5) / len(series) - 0.5)
        trace = _estimates(name, place, estimates, "x", [str(row) for row in rows])
        traces.append(trace | {"y": [row + shift for row in range(len(rows))], "mode": "markers"})
    scale = {"zeroline": True, "rangemode": "tozero"} if signed else {"range": [-2, 102]}
    layout = _rows_layout(rows, 16 + 11 * len(series), axis, scale)
    layout["shapes"] = [_band(row) for row in range(0, len(rows), 2)]
    return {"data": traces, "layout": layout | {"showlegend": len(series) > 1}}


def stacked_figure(
    rows: Sequence[Label], series: Mapping[str, Sequence[Percent]], axis: str
) -> Plot:
    """A bar of shares for each row. A series keeps its colour even if an earlier one is empty."""
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": _text(name),
            "x": [each.percent for each in estimates],
            "y": list(range(len(rows))),
            "text": [
                f"{each.percent:.0f}" if (each.percent or 0) >= 8 else "" for each in estimates
            ],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "hovertext": [_text(f"{name}: {each}") for each in estimates],
            "hoverinfo": "text",
            "marker": {"color": _colour(place), "line": {"color": "#fff", "width": 1}},
        }
        for place, (name, estimates) in enumerate(series.items())
        if any(each.percent for each in estimates)
    ]
    layout = _rows_layout(rows, 30, axis, {"range": [0, 100]})
    return {"data": traces, "layout": layout | {"barmode": "stack", "showlegend": True}}


def line_figure(
    steps: Sequence[str], series: Mapping[str, Sequence[Percent]], x_axis: str, y_axis: str
) -> Plot:
    traces = []
    for place, (name, estimates) in enumerate(series.items()):
        shift = 0.3 * ((place + 0.5) / len(series) - 0.5)
        trace = _estimates(name, place, estimates, "y", [f"{x_axis} {step}" for step in steps])
        trace["error_y"] |= {"thickness": 0.7}
        traces.append(
            trace | {"x": [step + shift for step in range(len(steps))], "mode": "lines+markers"}
        )
    ticks = {"tickvals": list(range(len(steps))), "ticktext": list(steps), "showgrid": False}
    layout = {
        "height": 380,
        "showlegend": True,
        "xaxis": {"title": {"text": x_axis}, **ticks},
        "yaxis": {"title": {"text": y_axis}, "range": [-2, 102]},
    }
    return {"data": traces, "layout": layout}


def count_figure(series: Mapping[str, Mapping[int, int]], x_axis: str, y_axis: str) -> Plot:
    """Stacked bars of how often each whole number occurs."""
    traces = [
        {
            "type": "bar",
            "name": _text(name),
            "x": list(counts),
            "y": list(counts.values()),
            "width": 0.8,
            "marker": {"color": _colour(place)},
        }
        for place, (name, counts) in enumerate(series.items())
        if counts
    ]
    values = [value for counts in series.values() for value in counts] or [0]
    tallest = max(sum(counts.get(value, 0) for counts in series.values()) for value in values)
    span = [min(values) - 0.6, max(*values, min(values) + 4) + 0.6]
    x_scale = {"range": span, "dtick": 1 + (max(values) - min(values)) // 12, "showgrid": False}
    layout = {
        "height": 280,
        "barmode": "stack",
        "showlegend": True,
        "xaxis": {"title": {"text": x_axis}, **x_scale},
        "yaxis": {"title": {"text": y_axis}, "dtick": 1 + tallest // 6},
    }
    return {"data": traces, "layout": layout}


def _estimates(
    name: str, place: int, estimates: Sequence[Percent], along: str, where: Sequence[str]
) -> dict[str, Any]:
    spans = [
        (each.percent or 0, *(each.interval or (each.percent or 0,) * 2)) for each in estimates
    ]
    return {
        "type": "scatter",
        "name": _wrapped(name, 2 * _LABEL_CHARACTERS),
        along: [each.percent for each in estimates],
        f"error_{along}": {
            "array": [high - value for value, _, high in spans],
            "arrayminus": [value - low for value, low, _ in spans],
            "color": _colour(place),
            "thickness": 1.3,
            "width": 0,
        },
        "hovertext": [
            _text(f"{at}, {name}: {each}") for at, each in zip(where, estimates, strict=True)
        ],
        "hoverinfo": "text",
        "line": {"color": _colour(place), "width": 2},
        "marker": {"color": _colour(place), "symbol": _SYMBOLS[place % len(_SYMBOLS)], "size": 8},
    }


def _rows_layout(
    rows: Sequence[Label], row_pixels: int, axis: str, scale: Mapping[str, Any]
) -> dict[str, Any]:
    ticks = [_wrapped(str(row), _LABEL_CHARACTERS) for row in rows]
    lines = max((tick.count("<br>") + 1 for tick in ticks), default=1)
    return {
        "height": 90 + len(rows) * max(row_pixels, _LINE_PIXELS * lines + 8),
        "xaxis": {"title": {"text": _wrapped(axis, 34)}, **scale},
        "yaxis": {
            "tickvals": list(range(len(rows))),
            "ticktext": ticks,
            "range": [len(rows) - 0.5, -0.5],
            "showgrid": False,
        },
    }


def _band(row: int) -> dict[str, Any]:
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": row - 0.5, "y1": row + 0.5}
    return {"type": "rect", "layer": "below", "fillcolor": "#f5f7f9", "line": {"width": 0}} | across


def _colour(place: int) -> str:
    return PALETTE[place % len(PALETTE)]


def _text(text: str) -> str:
    """Plotly reads tags in any label."""
    return html.escape(text, quote=False)


def _wrapped(text: str, width: int) -> str:
    return "<br>".join(map(_text, textwrap.wrap(text, width)))
