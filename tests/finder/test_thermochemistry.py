import numpy as np
import pytest
from ase import units
from ase.build import molecule
from ase.thermochemistry import IdealGasThermo
from scipy.spatial.transform import Rotation

from rxneval import Structure
from rxneval.chem.structure import HARTREE_KCAL_MOL
from rxneval.finder.thermochemistry import free_energy_correction_hartree, symmetry_number

NUMBERS = {"Cl": 1, "CO": 1, "CO2": 2, "H2O": 2, "NH3": 3, "C2H4": 4, "C2H6": 6, "CH3OH": 1}


def structure_of(name):
    atoms = molecule(name)
    return Structure(tuple(atoms.numbers), atoms.positions)


@pytest.mark.parametrize(("name", "number"), [*NUMBERS.items(), ("CH4", 12), ("C6H6", 12)])
def test_symmetry_numbers_survive_turning_and_noise(name, number):
    rng, exact = np.random.default_rng(0), structure_of(name)
    points = Rotation.random(None, rng).apply(np.array(exact.coordinates_angstrom))
    assert symmetry_number(exact.moved_to(points + rng.normal(0, 0.002, points.shape))) == number


@pytest.mark.parametrize(
    ("name", "geometry", "multiplicity", "wavenumbers"),
    [
        ("Cl", "monatomic", 2, []),
        ("CO2", "linear", 1, [667, 667, 1333, 2349]),
        ("H2O", "nonlinear", 1, [1595, 3657, 3756]),
    ],
)
def test_free_energies_of_rigid_molecules_match_ase(name, geometry, multiplicity, wavenumbers):
    gas = IdealGasThermo(
        np.multiply(wavenumbers, units.invcm),
        geometry,
        atoms=molecule(name),
        symmetrynumber=NUMBERS[name],
        spin=(multiplicity - 1) / 2,
    )
    theirs = gas.get_gibbs_energy(400, 101325, verbose=False) / units.Hartree
    given = structure_of(name), np.array(wavenumbers, float), multiplicity, 400
    assert free_energy_correction_hartree(*given, False) == pytest.approx(theirs, abs=3e-6)


# From GoodVibes 4.4, with Grimme's entropy below 100 cm⁻¹ and its average moment of inertia.
@pytest.mark.parametrize(
    ("multiplicity", "kelvin", "in_solution", "kcal_mol"),
    [(1, 298.15, False, -5.156), (2, 195, True, 1.584)],
)
def test_free_energies_with_soft_modes_or_in_solution_match_goodvibes(
    multiplicity, kelvin, in_solution, kcal_mol
):
    given = structure_of("C2H6"), np.array([25.0, 80, 300, 830, 1000, 1400, 3000])
    found = free_energy_correction_hartree(*given, multiplicity, kelvin, in_solution)
    assert found * HARTREE_KCAL_MOL == pytest.approx(kcal_mol, abs=0.002)
