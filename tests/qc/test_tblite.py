import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rxneval import InputError, Structure, read_xyz
from rxneval.qc.engines.tblite import TbliteSurface
from rxneval.qc.validator import one_thread


def test_an_isolated_molecule_feels_no_net_force(data):
    hcn = read_xyz(data / "hcn.xyz")
    _, gradient_au = TbliteSurface(hcn, 0, 1)(hcn.coordinates_bohr)
    assert np.abs(gradient_au).max() > 1e-3
    assert gradient_au.sum(axis=0) == pytest.approx([0, 0, 0], abs=1e-8)


def test_the_gradient_is_the_slope_of_the_energy_where_atoms_share_coordinates(data):
    structure = read_xyz(data / "sn2_identity.xyz")
    surface, centre = TbliteSurface(structure, -1, 1), structure.coordinates_bohr
    moves = 1e-3 * np.eye(centre.size).reshape(centre.size, -1, 3)
    slopes = [(surface(centre + m, 1e-3)[0] - surface(centre - m, 1e-3)[0]) / 2e-3 for m in moves]
    assert surface(centre)[1].ravel() == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize(("name", "energy"), [("ch3_cl_far", -8.062641), ("lif_far", -4.911982)])
def test_distant_fragments_get_their_energy_at_300_kelvin(data, name, energy):
    structure = read_xyz(data / f"{name}.xyz")
    found, _ = TbliteSurface(structure, 0, 1)(structure.coordinates_bohr)
    assert found == pytest.approx(energy, abs=1e-5)


def test_nearby_gradients_depend_on_neither_their_order_nor_the_process(data):
    structure = read_xyz(data / "vinoxy.xyz")
    surface, centre = TbliteSurface(structure, 0, 2), structure.coordinates_bohr
    surface(centre)
    nearby = list(centre + np.random.default_rng(0).normal(scale=0.005, size=(3, *centre.shape)))
    copied = pickle.loads(pickle.dumps(surface))
    with one_thread():
        assert np.array_equal(
            surface.gradients_near(nearby, 1.0), copied.gradients_near(nearby[::-1], 1.0)[::-1]
        )


def test_a_wavefunction_pickled_on_many_threads_at_once_is_intact(data):
    structure = read_xyz(data / "vinoxy.xyz")
    surface = TbliteSurface(structure, 0, 2)
    energy, _ = surface(structure.coordinates_bohr)
    with ThreadPoolExecutor(8) as threads:
        copies = list(threads.map(lambda each: pickle.loads(pickle.dumps(each)), [surface] * 100))
    assert [each(structure.coordinates_bohr)[0] for each in copies] == pytest.approx([energy] * 100)


def test_an_element_without_parameters_is_refused():
    with pytest.raises(InputError, match="not U"):
        TbliteSurface(Structure((92, 8), np.array([[0, 0, 0], [0, 0, 1.8]])), 0, 1)
