"""What every page shares: templates, inlined scripts, and compressed data."""

import base64
import gzip
import re
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import to_json

from rxneval.chem.depiction.reactions import CHANGE_COLOURS
from rxneval.report.charts import PALETTE


def pack(value: object) -> str:
    """Return JSON, gzipped, in base64. No text inside it can end the element that holds it."""
    content = to_json(value, inf_nan_mode="null")
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


def render(template: str, **values: object) -> str:
    """Fill a template. `stored` maps the ids of the page's data to their packed values."""
    environment = Environment(
        loader=PackageLoader("rxneval.report.html", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"inline": _inline, "version": version("rxneval")}
    environment.globals |= {"palette": PALETTE, "change_colours": CHANGE_COLOURS}
    environment.filters["slug"] = lambda text: re.sub(r"\W+", "-", text).lower()
    environment.filters["kind"] = lambda value: type(value).__name__
    return environment.get_template(template).render(values)


def _inline(name: str) -> Markup:
    if name == "plotly.min.js":
        folder = files("plotly") / "package_data"
    else:
        folder = files(__package__) / "assets"
    return Markup((folder / name).read_text(encoding="utf-8"))
