"""A search's result as files, with ORCA and Gaussian inputs for each species."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from rxneval import defaults
from rxneval.chem.elements import SYMBOLS
from rxneval.chem.formats.xyz import format_xyz, parse_xyz
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.finder.isotopes import Isotopes, masses_dalton
from rxneval.finder.result import SearchResult
from rxneval.qc.engines.solvents import DIELECTRICS
from rxneval.qc.export import STRUCTURE_FILES, claim_structures, write_structures
from rxneval.support.output import Output

RESULT_FILE = "result.json"
_STEP_FOLDERS = "step_[0-9]*", "stepwise", "stepwise/step_[0-9]*"
_SPECIES = "reactant", "product", "ts_isomer"
_FILES = (
    *(RESULT_FILE, "refine.inp", "refine.gjf", "unverified.xyz", "other_conformers.xyz"),
    *(f"{kind}_[1-9].xyz" for kind in _SPECIES),
    *(f"refine_{kind}_[1-9].{suffix}" for kind in _SPECIES for suffix in ("inp", "gjf")),
)
# The names of solvents in ORCA and in Gaussian, where they differ from ALPB's.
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
# The s and p functions that make def2-SVP into ma-def2-SVP, which Gaussian has no keyword for. Each
# is a third of the smallest exponent: Zheng, Xu and Truhlar, Theor. Chem. Acc. 128, 295 (2011).
_DIFFUSE_EXPONENTS = {
    "B": (0.02788, 0.03214), "C": (0.04363, 0.0509), "N": (0.06255, 0.07318),
    "O": (0.0851, 0.09214), "F": (0.11082, 0.1161), "Al": (0.01813, 0.02367),
    "Si": (0.026, 0.03336), "P": (0.03499, 0.04553), "S": (0.04502, 0.05664),
    "Cl": (0.05616, 0.07013), "Ga": (0.01921, 0.02223), "Ge": (0.02462, 0.02976),
    "As": (0.03048, 0.03798), "Se": (0.0367, 0.04451), "Br": (0.0434, 0.05234),
    "In": (0.02038, 0.01669), "Sn": (0.02318, 0.02245), "Sb": (0.02785, 0.0278),
    "Te": (0.03249, 0.03205), "I": (0.03743, 0.03712),
}  # fmt: skip
_ROUTE_START = re.compile(r"(?i)^\s*#(?:[npt](?=\s))?\s*")
_SOLVENT_KEYWORD = re.compile(r"(?i)\b(scrf|cpcmc?|smd|alpb|cosmors|ddcosmo|cpcmx)\b")


@dataclass(frozen=True)
class DftMethods:
    """Each program's keywords for the method and the basis. A solvent named here is kept."""

    orca: str
    gaussian: str

    def __post_init__(self) -> None:
        for line in self.orca, self.gaussian:
            if not (line.strip() and line.isprintable()):
                raise InputError(f"A method must be one line of keywords, not {line[:80]!r}.")


@dataclass(frozen=True)
class DftJob:
    """What an input needs to know, besides its geometry and its method."""

    name: str = "ts"  # one that starts with "ts" is a saddle's
    solvent: str | None = None
    kelvin: float = defaults.KELVIN
    isotopes: Isotopes = ()
    has_anions: bool = False  # if so, the default basis gets diffuse functions

    @property
    def is_saddle(self) -> bool:
        return self.name.startswith("ts")


_DEFAULT_JOB = DftJob()


def claim_result(
    folder: Path, inputs: Sequence[Path | None] = (), extra_files: Sequence[str] = ()
) -> AbstractContextManager[Output]:
    """Reserve a folder for a result. Raise `InputError` if that would overwrite a user's file."""
    steps = [f"{step}/{name}" for step in _STEP_FOLDERS for name in (*_FILES, *STRUCTURE_FILES)]
    return claim_structures(folder, [*_FILES, *steps, *extra_files], inputs)


def step_folders(result: SearchResult) -> dict[str, SearchResult]:
    """Return the parts of a result that get a folder of their own, by its name."""
    folders = {f"step_{number}": step for number, step in enumerate(result.steps, 1)}
    return folders | ({"stepwise": result.stepwise} if result.stepwise else {})


def write_result(result: SearchResult, methods: DftMethods, folder: Path) -> None:
    """Write what was found into an empty folder."""
    write_structures(result, folder)
    write_dft_inputs(result, methods, folder)
    texts = {
        "ts.xyz": result.ts_xyz,
        "unverified.xyz": result.unverified_xyz,
        "other_conformers.xyz": "".join(other.ts_xyz for other in result.other_conformers),
        **{f"{name}.xyz": xyz for name, (xyz, _) in _other_species(result).items()},
        RESULT_FILE: result.model_dump_json(indent=2) + "\n",
    }
    for name, text in texts.items():
        if text:
            (folder / name).write_bytes(text.encode())


def write_dft_inputs(result: SearchResult, methods: DftMethods, folder: Path) -> None:
    """Write an ORCA and a Gaussian input for each TS, reactant and product."""
    if result.steps or not result.ts_xyz:
        return  # each step of a route has its own
    labels = result.stereoisomers[0].isotopes if result.stereoisomers else ()
    kelvin, has_anions = result.temperature_kelvin or defaults.KELVIN, result.has_anions
    for name, (xyz, isotopes) in ({"ts": (result.ts_xyz, labels)} | _other_species(result)).items():
        structure, job = parse_xyz(xyz), DftJob(name, result.solvent, kelvin, isotopes, has_anions)
        # Not the geometry's own name: ORCA would write its result over that file.
        stem = "refine" if name == "ts" else f"refine_{name}"
        orca = orca_input(structure, methods.orca, job)
        gaussian = gaussian_input(structure, methods.gaussian, job)
        (folder / f"{stem}.inp").write_bytes(orca.encode())
        (folder / f"{stem}.gjf").write_bytes(gaussian.encode())


def _other_species(result: SearchResult) -> dict[str, tuple[str, Isotopes]]:
    """Return the XYZ text and the isotopes of everything but the lowest TS, by file stem."""
    sides = {"reactant": result.reactants, "product": result.products}
    minima = {
        f"{side}_{number}": (species.xyz, species.isotopes)
        for side, molecules in sides.items()
        for number, species in enumerate(molecules, 1)
    }
    isomers = enumerate(result.stereoisomers[1:], 2)
    return minima | {f"ts_isomer_{n}": (species.ts_xyz, species.isotopes) for n, species in isomers}


def orca_input(structure: Structure, method: str, job: DftJob = _DEFAULT_JOB) -> str:
    """Return an ORCA input that optimises the structure and computes its frequencies."""
    if job.has_anions and method == defaults.ORCA_METHOD:
        method = method.replace("def2-", "ma-def2-")
    task = "OptTS Freq\n%geom Calc_Hess true end" if job.is_saddle else "Opt Freq"
    lines = [f"! {method.lstrip('! ')} {task if len(structure) > 1 else 'Freq'}"]
    if job.kelvin != defaults.KELVIN:
        lines.append(f"%freq Temp {job.kelvin:g} end")
    if job.solvent and not _SOLVENT_KEYWORD.search(method):
        if job.solvent in DIELECTRICS:
            model = f"epsilon {DIELECTRICS[job.solvent][0]}"
        else:
            model = f'smd true\n  SMDsolvent "{_smd_names(job.solvent)[0]}"'
        lines.append(f"! CPCM\n%cpcm\n  {model}\nend")
    lines.append(f"* xyz {structure.charge} {structure.multiplicity}")
    masses = masses_dalton(structure.numbers, job.isotopes)
    for line, mass_number, mass in zip_longest(_atom_lines(structure), job.isotopes, masses):
        lines.append(f"{line} M {mass:.5f}" if mass_number else line)
    return "\n".join([*lines, "*\n"])


def gaussian_input(structure: Structure, method: str, job: DftJob = _DEFAULT_JOB) -> str:
    """Return the same job for Gaussian, which needs every blank line, including the last."""
    keywords, sections = [_ROUTE_START.sub("", method)], []
    title = f"{'Transition state' if job.is_saddle else 'Minimum'} from rxneval"
    symbols = sorted({SYMBOLS[number] for number in structure.numbers} & _DIFFUSE_EXPONENTS.keys())
    if job.has_anions and method == defaults.GAUSSIAN_METHOD and symbols:
        keywords.append("ExtraBasis")
        title += ", with the diffuse functions of ma-def2-SVP"
        sections.append("\n".join(_diffuse_shells(symbol) for symbol in symbols))
    if job.solvent and not _SOLVENT_KEYWORD.search(method):
        if job.solvent in DIELECTRICS:
            keywords.append("SCRF=(PCM,Solvent=Generic,Read)")
            sections.append("Eps={}\nEpsInf={}".format(*DIELECTRICS[job.solvent]))
        else:
            keywords.append(f"SCRF=(SMD,Solvent={_smd_names(job.solvent)[1]})")
    if job.kelvin != defaults.KELVIN and "temperature" not in method.lower():
        keywords.append(f"Temperature={job.kelvin:g}")
    if len(structure) > 1:
        keywords.append("Opt=(TS,CalcFC,NoEigenTest)" if job.is_saddle else "Opt")
    geometry = [f"{structure.charge} {structure.multiplicity}"]
    for line, mass_number in zip_longest(_atom_lines(structure), job.isotopes):
        geometry.append(line.replace(" ", f"(Iso={mass_number}) ", 1) if mass_number else line)
    header = f"%chk={job.name}.chk\n#P {' '.join(keywords)} Freq"
    return "\n\n".join([header, title, "\n".join(geometry), *sections, ""])


def _diffuse_shells(symbol: str) -> str:
    s_exponent, p_exponent = _DIFFUSE_EXPONENTS[symbol]
    return f"{symbol} 0\nS 1 1.00\n  {s_exponent} 1.0\nP 1 1.00\n  {p_exponent} 1.0\n****"


def _smd_names(solvent: str) -> tuple[str, str]:
    return _SMD_NAMES.get(solvent, (solvent, solvent.capitalize()))


def _atom_lines(structure: Structure) -> list[str]:
    return format_xyz(structure).splitlines()[2:]
