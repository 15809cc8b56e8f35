"""Sources that give a reactant and the bonds to drive, rather than a transition state."""

import csv
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rdkit.Chem import rdDistGeom
from rdkit.DistanceGeometry import DoTriangleSmoothing

from rxneval.chem.bonds.graph import Bond, bond
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.formats.xyz import format_xyz, parse_xyz, read_xyz
from rxneval.chem.reaction import Reaction, parse_reaction, parse_smiles
from rxneval.chem.structure import Structure
from rxneval.qc.engines import choose_engine
from rxneval.qc.search.drive import highest_peak, relaxed_drive
from rxneval.qc.surface import SurfaceError
from rxneval.support.files import replace_text

_ATOM_LINE = re.compile(r"^ *[A-Z][a-z]?(?: +-?\d+\.\d*){3} *$", re.MULTILINE)
_STAGES = 14
_APPROACH_ANGSTROM = 1.3  # how far beyond its length a forming or breaking bond is driven


@dataclass(frozen=True)
class Scan:
    start: Structure
    charge: int
    multiplicity: int
    stages: tuple[dict[Bond, float], ...]
    stated: Reaction | None = None


def read_gaussian_scan(path: Path) -> Scan:
    """Read a Gaussian input whose `FixBond` lines list a distance, or 0 for none, at each stage."""
    text = path.read_text(encoding="utf-8")
    atoms = _ATOM_LINE.findall(text)
    charge, multiplicity = re.findall(r"^ *(-?\d) +(\d) *$", text, re.MULTILINE)[0]
    drives = [line.split()[1:] for line in text.splitlines() if line.startswith("FixBond")]
    stages: dict[int, dict[Bond, float]] = {}
    for first, second, *distances in drives:
        for stage, distance in enumerate(map(float, distances)):
            if distance:
                stages.setdefault(stage, {})[bond(int(first) - 1, int(second) - 1)] = distance
    return Scan(
        parse_xyz("\n".join([str(len(atoms)), "", *atoms]), str(path)),
        int(charge),
        int(multiplicity),
        tuple(stages[stage] for stage in sorted(stages)),
    )


def read_own_steps() -> list[dict[str, str]]:
    with Path(__file__).with_name("own_steps.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def scan_of_step(step: dict[str, str]) -> Scan:
    """Return a scan of a step's forming bonds or, if it has none, of its breaking bonds."""
    reaction = parse_reaction(step["reaction"])
    molecule = parse_smiles(reaction.reactant_smiles)
    index = {atom.GetAtomMapNum(): atom.GetIdx() for atom in molecule.GetAtoms()}
    formed, broken = (
        [bond(*(index[int(number)] for number in pair.split("-"))) for pair in step[key].split()]
        for key in ("form", "break")
    )
    numbers = reaction.reactant_graph.numbers
    length = {
        pair: COVALENT_RADII_ANGSTROM[[numbers[a] for a in pair]].sum() for pair in formed + broken
    }
    bounds = rdDistGeom.GetMoleculeBoundsMatrix(molecule)
    for first, second in formed:
        near = min(length[first, second] + _APPROACH_ANGSTROM, bounds[first, second] - 0.1)
        bounds[first, second], bounds[second, first] = near + 0.1, near - 0.1
        # The two ends' other neighbours may come closer than their van der Waals radii.
        bounds[np.tril(bounds > 2.6, k=-1) & (bounds.T > 100)] = 2.6
    DoTriangleSmoothing(bounds, 0.1)
    options = rdDistGeom.KDG()
    options.randomSeed, options.embedFragmentsSeparately = 1, False
    options.SetBoundsMat(bounds)
    rdDistGeom.EmbedMolecule(molecule, options)
    start = Structure(numbers, molecule.GetConformer().GetPositions())
    distances = start.distances_angstrom()
    ends = {pair: length[pair] for pair in formed} or {
        pair: length[pair] + _APPROACH_ANGSTROM for pair in broken
    }
    stages = tuple(
        {
            pair: float(distances[pair] + fraction * (end - distances[pair]))
            for pair, end in ends.items()
        }
        for fraction in np.linspace(0, 1, _STAGES)
    )
    return Scan(start, reaction.charge, reaction.multiplicity, stages, reaction)


def guess_from_scan(scan: Scan, cache: Path) -> Structure:
    """Return the top of the scan, or of the part before the engine failed."""
    key = format_xyz(scan.start, f"{scan.charge} {scan.multiplicity} {scan.stages}")
    path = cache / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.xyz"
    if not path.exists():
        surface = choose_engine().surface(scan.start, scan.charge, scan.multiplicity)
        frames = []
        try:
            for frame in relaxed_drive(surface, scan.start, scan.stages):
                frames.append(frame)
        except SurfaceError:
            pass  # the screen judges whatever was reached
        replace_text(path, format_xyz(highest_peak(frames).structure if frames else scan.start))
    return read_xyz(path)
