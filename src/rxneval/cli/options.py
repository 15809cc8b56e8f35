"""Options that several commands share.

Command modules import the library inside each command, so that `--help` loads none of it.
"""

from typing import Annotated

import typer

from rxneval.defaults import ProtocolName

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
ChargeOption = Annotated[
    int | None,
    typer.Option(metavar="Q", help="Total charge.", show_default="from the file or the SMILES"),
]
MultiplicityOption = Annotated[
    int | None,
    typer.Option(
        metavar="M", help="Spin multiplicity.", show_default="from the file, or the lowest possible"
    ),
]
ProtocolOption = Annotated[
    ProtocolName,
    typer.Option(help="paper: the TSBench paper's settings. fast: cheaper, same pass criteria."),
]
WorkersOption = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Worker processes.", show_default="one per available core"
    ),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler to send the calculations to."),
]
EngineOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The source of energies: xtb, tblite, orca[:PATH] or ase:package.module:factory.",
    ),
]
SolventOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="An implicit solvent (ALPB), such as water.", show_default="gas phase"
    ),
]
SetOption = Annotated[
    str, typer.Option("--set", metavar="NAME|FILE", help="A built-in set, or a corpus file.")
]
