"""A search's result as files."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from rxneval.chem.formats.xyz import parse_xyz
from rxneval.finder.dft_inputs import DftMethods, gaussian_input, orca_input
from rxneval.finder.result import SearchResult
from rxneval.qc.export import claim_structures, write_structures
from rxneval.support.output import Output

RESULT_FILE = "result.json"
_SPECIES = "reactant", "product", "ts_isomer"
_FILES = (
    *(RESULT_FILE, "refine.inp", "refine.gjf", "unverified.xyz", "other_conformers.xyz"),
    *(f"{kind}_[1-9].xyz" for kind in _SPECIES),
    *(f"refine_{kind}_[1-9].{suffix}" for kind in _SPECIES for suffix in ("inp", "gjf")),
)


def claim_result(
    folder: Path, inputs: Sequence[Path | None] = (), more: Sequence[str] = ()
) -> AbstractContextManager[Output]:
    return claim_structures(folder, [*_FILES, *more], inputs)


def write_result(result: SearchResult, methods: DftMethods, folder: Path) -> None:
    """Write what was found into an empty folder."""
    write_structures(result, folder)
    write_dft_inputs(result, methods, folder)
    texts = {
        "unverified.xyz": result.unverified_xyz,
        "other_conformers.xyz": "".join(other.ts_xyz for other in result.other_conformers),
        **{f"{name}.xyz": xyz for name, xyz in _other_species(result).items()},
        RESULT_FILE: result.model_dump_json(indent=2) + "\n",
    }
    for name, text in texts.items():
        if text:
            (folder / name).write_bytes(text.encode())


def write_dft_inputs(result: SearchResult, methods: DftMethods, folder: Path) -> None:
    for name, xyz in ({"ts": result.ts_xyz} | _other_species(result)).items():
        if xyz:
            structure, solvent = parse_xyz(xyz), result.solvent
            # Not the geometry's own name: ORCA would write its result over that file.
            stem = "refine" if name == "ts" else f"refine_{name}"
            orca = orca_input(structure, methods.orca, solvent, name.startswith("ts"))
            gaussian = gaussian_input(structure, methods.gaussian, solvent, name)
            (folder / f"{stem}.inp").write_bytes(orca.encode())
            (folder / f"{stem}.gjf").write_bytes(gaussian.encode())


def _other_species(result: SearchResult) -> dict[str, str]:
    return {
        **{f"reactant_{n}": each.xyz for n, each in enumerate(result.reactants, 1)},
        **{f"product_{n}": each.xyz for n, each in enumerate(result.products, 1)},
        **{f"ts_isomer_{n}": each.ts_xyz for n, each in enumerate(result.stereoisomers[1:], 2)},
    }
