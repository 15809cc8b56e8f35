"""A search's result as files, with ORCA and Gaussian inputs for each species."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from rxneval.chem.formats.xyz import format_xyz, parse_xyz
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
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
# In ORCA and in Gaussian, where they differ from ALPB's.
_SMD_NAMES = {
    "ch2cl2": ("dichloromethane", "Dichloromethane"),
    "chcl3": ("chloroform", "Chloroform"),
    "cs2": ("carbon disulfide", "CarbonDisulfide"),
    "dioxane": ("1,4-dioxane", "1,4-Dioxane"),
    "dmf": ("n,n-dimethylformamide", "n,n-DiMethylFormamide"),
    "dmso": ("DMSO", "DMSO"),
    "ether": ("diethyl ether", "DiethylEther"),
    "ethylacetate": ("ethyl ethanoate", "EthylEthanoate"),
    "hexadecane": ("n-hexadecane", "n-Hexadecane"),
    "hexane": ("n-hexane", "n-Hexane"),
    "octanol": ("1-octanol", "n-Octanol"),
    "thf": ("THF", "THF"),
    "woctanol": ("1-octanol", "n-Octanol"),
}
# SMD lacks these two. Static and optical, from the CRC Handbook of Chemistry and Physics.
_DIELECTRICS = {"furane": (2.94, 2.02), "phenol": (12.4, 2.37)}
_SOLVATED = re.compile(r"(?i)\b(scrf|cpcmc?|smd|alpb|cosmors|ddcosmo|cpcmx)\b")


@dataclass(frozen=True)
class DftMethods:
    """Each program's keywords for the method and the basis. A solvent named here is kept."""

    orca: str
    gaussian: str

    def __post_init__(self) -> None:
        for line in self.orca, self.gaussian:
            if not (line.strip() and line.isprintable()):
                raise InputError(f"A method must be one line of keywords, not {line[:80]!r}.")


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


def orca_input(
    structure: Structure, method: str, solvent: str | None = None, is_saddle: bool = True
) -> str:
    job = "OptTS Freq\n%geom Calc_Hess true end" if is_saddle else "Opt Freq"
    lines = [f"! {method.lstrip('! ')} {job if len(structure) > 1 else 'Freq'}"]
    if solvent and not _SOLVATED.search(method):
        model = f"epsilon {_DIELECTRICS[solvent][0]}" if solvent in _DIELECTRICS else None
        model = model or f'smd true\n  SMDsolvent "{_names(solvent)[0]}"'
        lines.append(f"! CPCM\n%cpcm\n  {model}\nend")
    state = f"* xyz {structure.charge} {structure.multiplicity}"
    return "\n".join([*lines, state, f"{_atom_lines(structure)}*\n"])


def gaussian_input(
    structure: Structure, method: str, solvent: str | None = None, name: str = "ts"
) -> str:
    """A `name` that starts with "ts" is a saddle. Gaussian needs each blank line, the last too."""
    is_saddle, ending = name.startswith("ts"), ""
    job = "Opt=(TS,CalcFC,NoEigenTest) " if is_saddle else "Opt " * (len(structure) > 1)
    if solvent in _DIELECTRICS and not _SOLVATED.search(method):
        method += " SCRF=(PCM,Solvent=Generic,Read)"
        ending = "Eps={}\nEpsInf={}\n\n".format(*_DIELECTRICS[solvent])
    elif solvent and not _SOLVATED.search(method):
        method += f" SCRF=(SMD,Solvent={_names(solvent)[1]})"
    title = "Transition state" if is_saddle else "Minimum"
    return (
        f"%chk={name}.chk\n#P {method} {job}Freq\n\n{title} from rxneval\n\n"
        f"{structure.charge} {structure.multiplicity}\n{_atom_lines(structure)}\n{ending}"
    )


def _names(solvent: str) -> tuple[str, str]:
    return _SMD_NAMES.get(solvent, (solvent, solvent.capitalize()))


def _atom_lines(structure: Structure) -> str:
    return format_xyz(structure).split("\n", 2)[2]
