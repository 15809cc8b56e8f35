"""A search's result as files."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.reaction import Reaction
from rxneval.finder.dft_inputs import DftMethods, gaussian_input, orca_input
from rxneval.finder.search import FindResult
from rxneval.qc.export import claim_structures, write_structures
from rxneval.support.output import Output

RESULT_FILE = "result.json"
# Not ts.inp: ORCA would write its result over ts.xyz.
_ORCA_FILE, _GAUSSIAN_FILE = "refine.inp", "refine.gjf"
_FILES = RESULT_FILE, _ORCA_FILE, _GAUSSIAN_FILE, "unverified.xyz", "other_conformers.xyz"


def claim_result(
    folder: Path, inputs: Sequence[Path | None] = (), more: Sequence[str] = ()
) -> AbstractContextManager[Output]:
    return claim_structures(folder, [*_FILES, *more], inputs)


def write_result(result: FindResult, reaction: Reaction, methods: DftMethods, folder: Path) -> None:
    """Write what was found into an empty folder."""
    write_structures(result, folder)
    write_dft_inputs(result, reaction, methods, folder)
    texts = {
        "unverified.xyz": result.unverified_xyz,
        "other_conformers.xyz": "".join(other.ts_xyz for other in result.other_conformers),
        RESULT_FILE: result.model_dump_json(indent=2) + "\n",
    }
    for name, text in texts.items():
        if text:
            (folder / name).write_bytes(text.encode())


def write_dft_inputs(
    result: FindResult, reaction: Reaction, methods: DftMethods, folder: Path
) -> None:
    if result.ts_xyz:
        saddle = parse_xyz(result.ts_xyz), reaction.charge, reaction.multiplicity
        (folder / _ORCA_FILE).write_bytes(orca_input(*saddle, methods.orca).encode())
        (folder / _GAUSSIAN_FILE).write_bytes(gaussian_input(*saddle, methods.gaussian).encode())
