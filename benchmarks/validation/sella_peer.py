"""The pipeline that a user would assemble from ASE, Sella and tblite, to the same criteria."""

import tempfile
import warnings

import numpy as np
from ase import Atoms, units
from ase.optimize import BFGS
from ase.vibrations import Vibrations
from measure import Measurement, Meter
from sella import IRC, Sella
from tblite.ase import TBLite

from rxneval import Reaction, Structure
from rxneval.qc.endpoints import EndpointMatch
from rxneval.qc.search.coordinates import complement, rigid_motions

_FORCE_AU = units.Hartree / units.Bohr
# Sella's default difference of 1e-4 Å is too small for the SCF's noise, and its IRC step is short.
_DIFFERENCE_ANGSTROM, _IRC_STEP, _SCF_ACCURACY = 5e-3, 0.3, 0.2


class _StageFailedError(Exception):
    pass


def validate_with_sella(
    guess: Structure, reaction: Reaction, internal: bool, meter: Meter
) -> Measurement:
    atoms = Atoms(numbers=guess.numbers, positions=guess.coordinates_angstrom)
    # ASE's tblite calculator restarts each SCF from the last one.
    atoms.calc = TBLite(
        charge=reaction.charge,
        multiplicity=reaction.multiplicity,
        accuracy=_SCF_ACCURACY,
        verbosity=0,
    )
    ends: list[Structure] = []
    stages = {
        "ts_optimization": lambda: _optimise(atoms, internal),
        "frequency": lambda: _check_frequencies(atoms),
        "irc": lambda: ends.extend(_irc_ends(atoms)),
        "endpoint_optimization": lambda: ends.extend([_relaxed(atoms, end) for end in ends]),
    }
    gradients: dict[str, int] = {}
    for stage, run in stages.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                run()
        except Exception:  # Sella and the engine raise many kinds, and each fails one guess
            return Measurement(
                passed=False,
                stage=stage,
                gradients=gradients | {stage: meter.calls - sum(gradients.values())},
            )
        gradients[stage] = meter.calls - sum(gradients.values())
    passed = EndpointMatch(reaction, (ends[-2], ends[-1])).passed
    return Measurement(
        passed=passed, stage=None if passed else "endpoint_matching", gradients=gradients
    )


def _optimise(atoms: Atoms, internal: bool) -> None:
    search = Sella(atoms, internal=internal, eta=_DIFFERENCE_ANGSTROM, logfile=None)
    # Sella limits an atom's force, not its components: this is the tight limit on all three.
    if not search.run(fmax=3**0.5 * 1e-4 * _FORCE_AU, steps=200):
        raise _StageFailedError


def _check_frequencies(atoms: Atoms) -> None:
    with tempfile.TemporaryDirectory() as folder:
        vibrations = Vibrations(atoms, name=f"{folder}/vib", delta=0.01 * units.Bohr)
        vibrations.run()
        hessian = vibrations.get_vibrations().get_hessian_2d()
    # ASE leaves the rigid motions in, and their noise would count as imaginary modes.
    free = complement(rigid_motions(atoms.positions / units.Bohr))
    if np.count_nonzero(np.linalg.eigvalsh(free.T @ hessian @ free) < 0) != 1:
        raise _StageFailedError


def _irc_ends(atoms: Atoms) -> list[Structure]:
    path = IRC(atoms, dx=_IRC_STEP, eta=_DIFFERENCE_ANGSTROM, keep_going=True, logfile=None)
    ends = []
    for direction in "forward", "reverse":
        path.nsteps = 0
        limit = 2e-3 * _FORCE_AU
        for _ in path.irun(fmax=limit, fmax_inner=limit, steps=100, direction=direction):
            # Sella's own test also waits for a positive Hessian, which the paper does not ask.
            if path.nsteps > 1 and np.abs(atoms.get_forces()).max() < limit:
                break
        ends.append(Structure(tuple(atoms.numbers), atoms.positions))
    return ends


def _relaxed(atoms: Atoms, end: Structure) -> Structure:
    atoms.positions = end.coordinates_angstrom
    BFGS(atoms, logfile=None).run(fmax=0.03, steps=max(3 * len(atoms), 50))
    return Structure(end.numbers, atoms.positions)
