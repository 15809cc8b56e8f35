"""Options that several commands share.

Command modules import the library inside each command, so that `--help` loads none of it.
"""

from typing import Annotated

import typer

from rxneval.defaults import ProtocolName

JsonFlag = Annotated[bool, typer.Option("--json", help="Print exactly one JSON value.")]
ChargeOption = Annotated[
    int | None, typer.Option(help="Total charge.", show_default="the file's or the SMILES's")
]
MultiplicityOption = Annotated[
    int | None,
    typer.Option(help="Spin multiplicity.", show_default="the file's, or the lowest that fits"),
]
ProtocolOption = Annotated[
    ProtocolName,
    typer.Option(help="The paper's settings, or a quicker way to the same pass criteria."),
]
WorkersOption = Annotated[
    int | None, typer.Option(min=1, help="Worker processes.", show_default="the usable cores")
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler to send the calculations to."),
]
EngineOption = Annotated[
    str,
    typer.Option(metavar="NAME", help="xtb, tblite, orca[:PATH] or ase:package.module:factory."),
]
SolventOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="An ALPB solvent.", show_default="gas phase")
]
SetOption = Annotated[
    str, typer.Option("--set", metavar="NAME|FILE", help="A built-in set, or a corpus file.")
]
