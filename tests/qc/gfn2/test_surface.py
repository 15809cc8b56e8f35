import pickle
import tracemalloc

import numpy as np
import pytest
from gfn2_judge import TIGHT, judged, own_surface

from rxneval import InputError, Structure, parse_xyz, read_xyz
from rxneval.qc.engines.gfn2 import scf
from rxneval.qc.engines.gfn2 import surface as module
from rxneval.qc.engines.gfn2.hessian import hessian_bytes
from rxneval.qc.engines.gfn2.scf import Field, ScfError
from rxneval.qc.engines.gfn2.surface import Gfn2Surface
from rxneval.qc.surface import SurfaceError
from rxneval.ts.problems import load_set


@pytest.fixture
def radical(data):
    return read_xyz(data / "vinoxy.xyz")


def nearby(structure, bohr):
    return structure.coordinates_bohr + np.random.default_rng(0).normal(
        0, bohr, (len(structure), 3)
    )


def test_a_hessian_halves_the_cycles_of_the_next_scf_at_no_cost_in_accuracy(radical):
    plain, helped, there = (
        own_surface(radical, 0, 2),
        own_surface(radical, 0, 2),
        nearby(radical, 0.03),
    )
    plain(radical.coordinates_bohr)
    helped.hessian(radical.coordinates_bohr)
    energy, gradient = plain.fork()(there, TIGHT)
    for surface in plain, helped:
        found = surface(there, 1.0)
        assert found[0] == pytest.approx(energy, abs=1e-7)
        assert found[1] == pytest.approx(gradient, abs=2e-5)
    assert helped._last.field.cycles <= plain._last.field.cycles / 2


def test_a_response_from_a_rotated_molecule_does_no_harm(radical):
    surface, centre = own_surface(radical, 0, 2), radical.coordinates_bohr
    energy, _ = surface(centre)
    surface.hessian(centre)
    assert surface(centre[:, [1, 2, 0]])[0] == pytest.approx(energy, abs=1e-8)


def test_a_fork_or_a_pickled_copy_continues_exactly_as_the_original(radical):
    surface, there = own_surface(radical, 0, 2), nearby(radical, 0.05)
    surface.hessian(radical.coordinates_bohr)
    twins = surface.fork(), pickle.loads(pickle.dumps(surface)), surface
    assert len({each(there)[1].tobytes() + each.hessian(there).tobytes() for each in twins}) == 1


@pytest.mark.parametrize(("name", "energy"), [("ch3_cl_far", -8.062641), ("lif_far", -4.911982)])
def test_distant_fragments_get_their_energy_at_300_kelvin(data, name, energy):
    structure = read_xyz(data / f"{name}.xyz")
    assert Gfn2Surface(structure, 0, 1)(structure.coordinates_bohr)[0] == pytest.approx(
        energy, abs=1e-5
    )


def test_tblite_is_the_fallback_if_our_scf_fails(radical, monkeypatch):
    def fail(*_):
        raise ScfError

    monkeypatch.setattr(Field, "solve", fail)
    surface, centre = Gfn2Surface(radical, 0, 2), radical.coordinates_bohr
    assert surface(centre)[0] == pytest.approx(float(judged(radical, 0, 2)["energy"]), abs=1e-7)
    monkeypatch.undo()
    assert surface.hessian(centre) is None
    energy, _ = surface(centre + 0.01)
    assert surface._last is None  # tblite answers close by, too
    assert surface(centre + 1)[0] == pytest.approx(energy, abs=1e-7)
    assert surface.hessian(centre + 1) is not None


@pytest.mark.parametrize("numbers", [(1, 1), (1, 9)])
def test_two_atoms_at_one_place_have_no_energy(numbers):
    with pytest.raises(SurfaceError):
        Gfn2Surface(Structure(numbers, np.eye(2, 3)), 0, 1)(np.zeros((2, 3)))


def test_a_hessian_takes_less_memory_than_estimated():
    entry = max(load_set("extended"), key=lambda each: each.atoms)
    structure = parse_xyz(entry.reference.ts_xyz)
    surface = own_surface(structure, entry.briefing.charge, entry.briefing.multiplicity)
    tracemalloc.start()
    surface.hessian(structure.coordinates_bohr)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.4 < peak / hessian_bytes(surface._molecule) < 1


def test_a_hessian_that_would_not_fit_is_not_offered(radical, monkeypatch):
    monkeypatch.setattr(module, "_HESSIAN_BYTES", 1000)
    surface = Gfn2Surface(radical, 0, 2)
    assert not surface.offers_hessian
    assert surface.hessian(radical.coordinates_bohr) is None


def test_an_element_without_parameters_is_refused():
    with pytest.raises(InputError, match="not U"):
        Gfn2Surface(Structure((92, 8), np.array([[0, 0, 0], [0, 0, 1.8]])), 0, 1)


@pytest.mark.parametrize(("charge", "multiplicity"), [(-4, 1), (4, 1), (0, 5)])
def test_electrons_that_do_not_fit_the_basis_are_refused(charge, multiplicity):
    with pytest.raises(InputError, match="valence electrons"):
        Gfn2Surface(Structure((1, 1), np.array([[0, 0, 0], [0, 0, 0.8]])), charge, multiplicity)


def reference_of(name, *, multiplicity=1, atoms):
    entries = (
        e for e in load_set(name) if e.briefing.multiplicity == multiplicity and e.atoms >= atoms
    )
    entry = min(entries, key=lambda each: (each.atoms, each.id))
    return parse_xyz(entry.reference.ts_xyz), entry.briefing.charge, multiplicity


@pytest.mark.parametrize("multiplicity", [1, 2])
def test_rotating_the_orbitals_gives_what_diagonalising_gives(monkeypatch, multiplicity):
    structure, *state = reference_of("extended", multiplicity=multiplicity, atoms=22)
    there = nearby(structure, 0.05)
    rotating = own_surface(structure, *state)
    energy, gradient = rotating(there, TIGHT)
    assert not rotating._last.orbitals.is_canonical
    hessian = rotating.hessian(there, TIGHT)
    monkeypatch.setattr(scf, "_ROTATE_FROM_ORBITALS", 1000)
    plain = own_surface(structure, *state)
    expected = plain(there, TIGHT)
    assert energy == pytest.approx(expected[0], abs=1e-10)
    assert gradient == pytest.approx(expected[1], abs=1e-8)
    assert hessian == pytest.approx(plain.hessian(there, TIGHT), abs=2e-6)


def test_the_mixers_history_shortens_the_next_scf():
    structure, *state = reference_of("extended", atoms=22)
    surface = own_surface(structure, *state)
    for bohr in 0, 0.02, 0.04:
        surface(nearby(structure, bohr), 1.0)
    forgetful = surface.fork()
    forgetful._last = surface._last._replace(history=())
    there = nearby(structure, 0.06)
    assert surface(there, 1.0)[0] == pytest.approx(forgetful(there, 1.0)[0], abs=1e-6)
    assert surface._last.field.cycles < forgetful._last.field.cycles
