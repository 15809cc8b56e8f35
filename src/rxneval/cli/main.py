"""The entry point, and the one place where errors become exit statuses."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from rxneval.cli import folders, mcp, prompts, report
from rxneval.cli.qa import author as qa_author
from rxneval.cli.qa import generate as qa_generate
from rxneval.cli.qa import score as qa_score
from rxneval.cli.run import qa as run_qa
from rxneval.cli.run import ts as run_ts
from rxneval.cli.ts import corpus as ts_corpus
from rxneval.cli.ts import demonstrations as ts_demonstrations
from rxneval.cli.ts import find as ts_find
from rxneval.cli.ts import geometry as ts_geometry
from rxneval.cli.ts import mapping as ts_map
from rxneval.cli.ts import validate as ts_validate
from rxneval.errors import InputError, UnfinishedError

app = typer.Typer(
    help="Measure how well AI models understand chemical reactions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
ts_app = typer.Typer(help="Find, validate, edit and list transition states.", no_args_is_help=True)
app.add_typer(ts_app, name="ts")
ts_app.add_typer(ts_validate.app)
ts_app.add_typer(ts_find.app)
ts_app.add_typer(ts_map.app)
ts_app.add_typer(ts_geometry.app)
ts_app.add_typer(ts_corpus.app)
ts_app.add_typer(folders.ts_app)
ts_app.add_typer(ts_demonstrations.app)
run_app = typer.Typer(help="Evaluate a model on a benchmark.", no_args_is_help=True)
app.add_typer(run_app, name="run")
run_app.add_typer(run_ts.app)
run_app.add_typer(run_qa.app)
qa_app = typer.Typer(help="Make question sets, and score stored replies.", no_args_is_help=True)
app.add_typer(qa_app, name="qa")
qa_app.add_typer(qa_generate.app)
qa_app.add_typer(qa_score.app)
qa_app.add_typer(qa_author.app)
app.add_typer(report.app)
app.add_typer(folders.app)
app.add_typer(prompts.app)
app.add_typer(mcp.app)


def _hide_python_types(parameters: list[Any]) -> list[Any]:
    """Keep `--help` from showing types such as <bool> and <list[str]>."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
        elif parameter.param_type_name == "argument" and parameter.metavar:
            parameter.display_type_rich = lambda ctx: None  # Typer has no option for this
    return parameters


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_python_types(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_python_types(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option. By default, its last value would silently win."""
        _, _, options = self.make_parser(ctx).parse_args(list(args))
        for option in options:
            if options.count(option) > 1 and not option.multiple:
                raise InputError(f"{'/'.join(option.opts + option.secondary_opts)} is given twice.")
        return super().parse_args(ctx, args)


def _use_custom_classes(group: typer.Typer) -> None:
    group.info.cls = _Group
    for command in group.registered_commands:
        command.cls = _Command
    for subgroup in group.registered_groups:
        if subgroup.typer_instance is not None:
            _use_custom_classes(subgroup.typer_instance)


_use_custom_classes(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("rxneval"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Set before NumPy loads: small matrices run fastest on one thread, and workers inherit this.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    # The model libraries load so many objects that garbage collection would slow a short command.
    # A higher threshold saves no more, and lets finished requests double a long run's memory.
    gc.set_threshold(5_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # an ASCII locale cannot print "Å" or "°"
    try:
        app()
    except (InputError, UnfinishedError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, _BAD_INPUT) else 3)


_BAD_INPUT = (InputError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)
