"""Each term against tblite, with the other terms switched off in both."""

import copy

import numpy as np
import pytest
from gfn2_judge import TIGHT, around, judged, own_surface
from tblite import library

from rxneval.qc.engines.gfn2 import classical
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.scf import Field, occupy

MOLECULES = {"sp": around(6, 1, 1, 9, 17), "d first": around(22, 1, 9, 17, 35)}
FUNCTIONS = {
    "repulsion": ["repulsion"],
    "charges": ["charge_energy", "add_charge_potential"],
    "multipoles": ["multipole_energy", "add_multipole_potential"],
    "dispersion": ["dispersion_energy", "add_dispersion_potential"],
    "three_body": ["three_body_energy"],
}


@pytest.fixture(scope="module")
def method():
    parameters, table = library.new_param(), library.new_table()
    library.export_gfn2_param(parameters)
    library.dump_param(parameters, table)
    return library.table_to_dict(table)


def with_only(terms, method):
    method = copy.deepcopy(method)
    if "repulsion" not in terms:
        del method["repulsion"]
    if "charges" not in terms:
        del method["charge"], method["thirdorder"]
    if "multipoles" not in terms:
        del method["multipole"]
    if "dispersion" not in terms:
        method["dispersion"]["d4"].update(s6=0.0, s8=0.0)
    if "three_body" not in terms:
        method["dispersion"]["d4"].update(s9=0.0)
    return method


# tblite has multipoles only on top of charges.
@pytest.mark.parametrize(
    "terms", ["", "repulsion", "charges", "charges multipoles", "dispersion", "three_body"]
)
@pytest.mark.parametrize("name", MOLECULES)
def test_a_term_has_tblites_energy_and_gradient(monkeypatch, method, name, terms):
    for term in FUNCTIONS.keys() - terms.split():
        for function in FUNCTIONS[term]:
            monkeypatch.setattr(classical, function, lambda *_: 0.0)
    structure = MOLECULES[name]
    energy, gradient = own_surface(structure)(structure.coordinates_bohr, TIGHT)
    expected = judged(structure, method=with_only(terms, method))
    assert energy == pytest.approx(float(expected["energy"]), abs=1e-10)
    assert gradient == pytest.approx(expected["gradient"], abs=1e-8)


@pytest.mark.parametrize("name", MOLECULES)
def test_the_overlap_is_tblites_but_for_the_order_of_the_orbitals(name):
    structure = MOLECULES[name]
    field = Field(Molecule(structure.numbers, 0, 0), structure.coordinates_bohr)
    expected = np.linalg.eigvalsh(judged(structure)["overlap-matrix"])
    assert np.linalg.eigvalsh(field.integrals.values[:, 0]) == pytest.approx(expected, abs=1e-10)


def test_the_curvature_is_the_slope_of_the_potential():
    structure, rng = MOLECULES["d first"], np.random.default_rng(0)
    molecule = Molecule(structure.numbers, 0, 0)
    energy = classical.ClassicalEnergy(molecule, structure.coordinates_bohr)
    moments = rng.normal(0, 0.2, len(molecule.core_moments))
    steps = 1e-5 * np.eye(len(moments))
    slopes = [(energy.potential(moments + s) - energy.potential(moments - s)) / 2e-5 for s in steps]
    assert energy.curvature(moments) == pytest.approx(np.array(slopes), abs=1e-9)


def test_equal_levels_share_their_electrons_and_gain_entropy():
    occupations, entropy_term = occupy(np.array([-1, -0.5, -0.5, 0]), (2, 1), 1e-3)
    assert occupations == pytest.approx(np.array([[1, 0.5, 0.5, 0], [1, 0, 0, 0]]))
    assert entropy_term == pytest.approx(-2e-3 * np.log(2))


def test_a_spin_can_be_empty_or_full():
    occupations, entropy_term = occupy(np.array([-1.0, 0.0]), (2, 0), 1e-3)
    assert (occupations.tolist(), entropy_term) == ([[1, 1], [0, 0]], 0)
