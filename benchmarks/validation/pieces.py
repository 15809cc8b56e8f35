"""What a gradient, a Hessian and a whole small command cost with each engine."""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cases import SEED
from measure import metered
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from rxneval import Structure, from_rdkit
from rxneval.chem.structure import Array
from rxneval.qc.engines import choose_engine
from rxneval.qc.search.hessian import Differences, measure_hessian
from rxneval.qc.search.saddle import SaddleSettings, find_saddle
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface
from rxneval.qc.validator import one_thread

GROWTH_ATOMS = 10, 20, 50, 100, 150
# Above this size, tblite's Hessian is estimated from a few of its gradients.
_WHOLE_HESSIAN_ATOMS, _SAMPLED_GRADIENTS = 30, 4
_SHORT_STEP_BOHR = 0.1
_SMALL = Path(__file__).parents[2] / "tests" / "data" / "hcn.xyz", "--reaction", "C#N>>[C-]#[NH+]"


def peptide(atoms: int) -> Structure:
    """Return oligoalanine, cut to a multiple of ten atoms by ending it as glycine."""
    molecule = Chem.AddHs(Chem.MolFromSmiles("NC(C)C(=O)" * (atoms // 10 - 1) + "NCC(=O)O"))
    rdDistGeom.EmbedMolecule(molecule, randomSeed=SEED, useRandomCoords=True)
    rdForceFieldHelpers.MMFFOptimizeMolecule(molecule, maxIters=100)
    return from_rdkit(molecule)


def search_costs(start: Structure, charge: int, multiplicity: int, steps: int) -> dict[str, float]:
    """Return mean seconds over a saddle search's first steps. tblite visits the same points."""
    ours, reference = (
        choose_engine(engine=name).surface(start, charge, multiplicity)
        for name in ("xtb", "tblite")
    )
    settings, centre = SaddleSettings(max_steps=steps), start.coordinates_bohr
    with one_thread():
        walker, reference_walker = (
            Walker(surface, surface.point(centre)) for surface in (ours, reference)
        )
        differences = _hessian_by_differences(reference_walker)
        ours.hessian(centre)
        near, reference_near = (
            _short_step(surface, centre, settings.accuracy) for surface in (ours, reference)
        )
        with (
            metered(ours, "hessian") as hessians,
            metered(ours, "evaluate") as points,
            patch.object(ours, "evaluate", wraps=ours.evaluate) as visits,
        ):
            find_saddle(walker, settings)
        with metered(reference, "evaluate") as reference_points:
            for visit in visits.call_args_list:
                reference(*visit.args)
    return {
        "gradient": points.seconds / points.calls,
        "tblite gradient": reference_points.seconds / points.calls,
        "short step": near,
        "tblite short step": reference_near,
        "hessian": hessians.seconds / hessians.calls,
        "tblite hessian": differences,
    }


def _short_step(surface: Surface, centre: Array, accuracy: float) -> float:
    moves = np.random.default_rng(SEED).normal(size=(_SAMPLED_GRADIENTS, *centre.shape))
    start = time.process_time()
    surface.gradients_near(centre + moves * _SHORT_STEP_BOHR / centre.size**0.5, accuracy)
    return (time.process_time() - start) / _SAMPLED_GRADIENTS


def _hessian_by_differences(walker: Walker) -> float:
    centre, settings, start = walker.point.coordinates_bohr, Differences(), time.process_time()
    if len(centre) <= _WHOLE_HESSIAN_ATOMS:
        measure_hessian(walker, settings)
        return time.process_time() - start
    moves = np.random.default_rng(SEED).normal(size=(_SAMPLED_GRADIENTS, *centre.shape))
    walker.surface.gradients_near(
        centre + moves * settings.step_bohr / centre.size**0.5, settings.accuracy
    )
    return (time.process_time() - start) * 2 * walker.basis.size / _SAMPLED_GRADIENTS


def command_seconds() -> dict[str, float]:
    """Return the median time of a three-atom `ts validate`, the whole process."""
    times: dict[str, list[float]] = {"xtb": [], "tblite": []}
    for engine in list(times) * 7:
        before = _children_seconds()
        command = Path(sys.executable).with_name("rxneval"), "ts", "validate", *_SMALL
        subprocess.run([*command, "--engine", engine], check=True, capture_output=True)
        times[engine].append(_children_seconds() - before)
    return {engine: statistics.median(seconds) for engine, seconds in times.items()}


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
