"""The optimisers on surfaces whose stationary points are known exactly."""

import numpy as np
import pytest

from rxneval import Structure
from rxneval.chem.structure import BOHR_ANGSTROM, distance_matrix
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.search.drive import highest_peak, relaxed_drive
from rxneval.qc.surface import Surface, SurfaceError
from rxneval.qc.validator import Validation

DEPTH_HARTREE, SIGMA_BOHR = 0.05, 2.5
PAIR_BOHR = 2 ** (1 / 6) * SIGMA_BOHR


class PairSurface(Surface):
    def evaluate(self, coordinates_bohr, accuracy):
        distances = distance_matrix(coordinates_bohr) + np.eye(len(coordinates_bohr))
        energies, slopes = self.pair(distances)
        vectors = (coordinates_bohr[:, None] - coordinates_bohr) / distances[..., None]
        return np.triu(energies, 1).sum(), (slopes[..., None] * vectors).sum(axis=1)


class LennardJones(PairSurface):
    def pair(self, distances):
        sixth = (SIGMA_BOHR / distances) ** 6
        return 4 * DEPTH_HARTREE * (sixth**2 - sixth), -24 * DEPTH_HARTREE * (
            2 * sixth**2 - sixth
        ) / distances


class DoubleWell(PairSurface):
    """Minima at 2 and 4 bohr, and a top of 0.02 Eh at 3 bohr with a curvature of -0.08."""

    def pair(self, distances):
        shift = distances - 3
        return 0.02 * (shift**2 - 1) ** 2, 0.08 * shift * (shift**2 - 1)


def carbons(coordinates_bohr):
    return Structure((6,) * len(coordinates_bohr), np.array(coordinates_bohr) * BOHR_ANGSTROM)


def explore(surface, guess, protocol):
    return Validation(surface(guess.numbers), PROTOCOLS[protocol], None).run(guess, None)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_four_lennard_jones_atoms_invert_through_a_rhombus(protocol):
    # In units of the well depth: a tetrahedron has six pairs, and a rhombus five and a bit.
    folded = PAIR_BOHR * np.array([[0.5, 0, 0], [-0.5, 0, 0], [0, 0.84, 0.15], [0, -0.86, 0.2]])
    verdict = explore(LennardJones, carbons(folded), protocol)
    assert verdict.energy_hartree / DEPTH_HARTREE == pytest.approx(-5.07342, abs=1e-5)
    ends = [end.energy_hartree / DEPTH_HARTREE for end in verdict.trace.ends]
    assert ends == pytest.approx([-6, -6], abs=1e-3)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_double_well_gives_its_top_its_frequency_and_its_minima(protocol):
    verdict = explore(DoubleWell, carbons([[0, 0, 0], [0, 0, 2.6]]), protocol)
    assert verdict.energy_hartree == pytest.approx(0.02, abs=1e-7)
    wavenumber = 219474.63 * np.sqrt(0.08 / (12.011 / 2 * 1822.888))
    assert verdict.imaginary_cm1 == pytest.approx([-wavenumber], rel=1e-3)
    lengths = sorted(end.structure.distances_angstrom()[0, 1] for end in verdict.trace.ends)
    assert np.array(lengths) / BOHR_ANGSTROM == pytest.approx([2, 4], abs=0.01)


def test_a_drive_finds_the_top_and_reports_energies_without_its_spring():
    stages = [{(0, 1): bohr * BOHR_ANGSTROM} for bohr in np.linspace(2, 4, 9)]
    frames = list(relaxed_drive(DoubleWell((6, 6)), carbons([[0, 0, 0], [0, 0, 2]]), stages))
    assert highest_peak(frames) is frames[4]
    for frame in frames:
        plain, _ = DoubleWell((6, 6))(frame.structure.coordinates_bohr)
        assert frame.energy_hartree == pytest.approx(plain, abs=1e-12)


@pytest.mark.parametrize(("limit_bohr", "stage"), [(2.8, "ts_optimization"), (3.5, "irc")])
def test_an_engine_failure_fails_the_guess_at_the_stage_it_met(limit_bohr, stage):
    class Failing(DoubleWell):
        def pair(self, distances):
            if distances.max() > limit_bohr:
                raise SurfaceError("no answer")
            return super().pair(distances)

    verdict = explore(Failing, carbons([[0, 0, 0], [0, 0, 2.6]]), "paper")
    assert (verdict.passed, verdict.stage, verdict.message) == (False, stage, "no answer.")
