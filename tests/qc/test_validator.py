import itertools
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rxneval import Structure, parse_reaction, parse_xyz, read_xyz, validate_guess
from rxneval.chem.structure import HARTREE_KCAL_MOL
from rxneval.qc.endpoints import EndpointMatch
from rxneval.qc.engines.gfn2.scf import Field, ScfError
from rxneval.qc.engines.gfn2.surface import Gfn2Surface
from rxneval.qc.engines.tblite import TbliteSurface
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.search.saddle import Ending, SaddleSettings, find_saddle
from rxneval.qc.search.walker import Walker
from rxneval.qc.validator import Validation
from rxneval.ts.problems import load_set
from rxneval.workers.pool import WorkerPool

HCN = "C#N>>[C-]#[NH+]"
VINOXY = "C[C]=O>>C=C[O]"
FLAT_TOP = "[SH-].CCl>>CS.[Cl-]"
# From an independent Cartesian saddle search with the same engine.
SADDLES = [
    ("hcn", HCN, -5.387374, -1426),
    ("vinoxy", "C[C]=O>>C=C[O]", -9.713965, -1702),
    ("vinoxy", "C[C]=O>>[CH2]C=O", -9.713965, -1702),
    ("h_hf", "F.[H]>>[H].F", -5.546795, -1866),
    ("carbene", "C=O>>[CH]O", -7.029081, -2321),
    ("dication", "[CH2+][NH+]>>[CH+]=[NH2+]", -5.172982, -729),
    ("sn2_identity", "[Cl-].CCl>>ClC.[Cl-]", -12.994605, -431),
    ("flat_top", FLAT_TOP, -12.17896, -229),
]


@pytest.fixture(params=PROTOCOLS)
def validate(request, data):
    return lambda name, text: validate_guess(read_xyz(data / f"{name}.xyz"), text, request.param)


def depths_kcal_mol(verdict):
    ends = verdict.trace.ends
    return [(verdict.energy_hartree - end.energy_hartree) * HARTREE_KCAL_MOL for end in ends]


@pytest.mark.parametrize(("name", "reaction", "energy", "wavenumber"), SADDLES)
def test_known_saddles_pass(validate, name, reaction, energy, wavenumber):
    verdict = validate(name, reaction)
    assert (verdict.passed, verdict.stage) == (True, None)
    assert verdict.energy_hartree == pytest.approx(energy, abs=1e-5)
    assert verdict.imaginary_cm1 == pytest.approx([wavenumber], abs=10)
    energies, top = [f.energy_hartree for f in verdict.trace.path], verdict.trace.saddle_index
    assert max(np.diff(energies[top:]).max(), np.diff(energies[top::-1]).max()) < 0


@pytest.mark.parametrize(
    ("name", "reaction", "energy"),
    [
        ("loose_complex", "CF.[Cl]>>[CH3].FCl", -12.782435),
        ("hydroboration", "CC=C.B>>CCCB", -12.194850),
        ("ammonia_borane", "N.B>>NB.[H][H]", -7.1327),
        ("ammonia_hydroxyl", "N.[OH]>>[NH2].O", -8.8892),
    ],
)
def test_an_end_may_be_a_loose_or_a_donor_acceptor_complex(validate, name, reaction, energy):
    verdict = validate(name, reaction)
    assert verdict.passed
    assert verdict.energy_hartree == pytest.approx(energy, abs=1e-4)
    ends = tuple(end.structure for end in verdict.trace.ends)
    reactant = reaction.partition(">")[0]
    for product in [reactant, *(["CC(B)C"] if name == "hydroboration" else [])]:
        assert not EndpointMatch(parse_reaction(f"{reactant}>>{product}"), ends).passed


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("seed", range(3))
def test_products_that_separate_are_an_end_though_they_could_meet_again(data, protocol, seed):
    """On this surface, HF can turn round and hand its hydrogen to the methyl with no barrier."""
    saddle = read_xyz(data / "fluorine_abstraction.xyz")
    noise = np.random.default_rng(seed).normal(0, 0.02, (len(saddle), 3))
    guess = saddle.moved_to(saddle.coordinates_angstrom + noise)
    verdict = validate_guess(guess, "CF.[H]>>[CH3].F", protocol)
    assert verdict.passed
    assert depths_kcal_mol(verdict) == pytest.approx([39.7, 39], abs=1)


def test_a_rotation_in_a_loose_complex_is_not_an_abstraction(validate):
    assert not validate("loose_rotation", "CBr.[Cl]>>[CH3].BrCl").passed


def test_the_path_runs_from_the_reactant_whichever_way_it_is_written(validate):
    forward, backward = validate("hcn", HCN), validate("hcn", "[C-]#[NH+]>>C#N")
    assert forward.endpoints == backward.endpoints[::-1] == ("C#N", "[C-]#[NH+]")
    assert depths_kcal_mol(forward)[0] == pytest.approx(73.2, abs=0.05)
    assert depths_kcal_mol(backward)[1] == pytest.approx(73.2, abs=0.05)
    for trace in forward.trace, backward.trace:
        assert np.argmax([frame.energy_hartree for frame in trace.path]) == trace.saddle_index


def test_the_irc_leaves_a_flat_top(validate):
    assert depths_kcal_mol(validate("flat_top", FLAT_TOP)) == pytest.approx(
        [0.3, 26.6], abs=0.05, rel=0.02
    )


def test_a_rotation_is_not_a_reaction(validate):
    verdict = validate("ethane_eclipsed", "CC>>CC")
    assert (verdict.stage, verdict.endpoints) == ("endpoint_matching", ("CC", "CC"))
    assert "No bond changes" in verdict.message
    assert verdict.energy_hartree == pytest.approx(-7.332239, abs=1e-5)
    assert verdict.imaginary_cm1 == pytest.approx([-293], abs=10)


def test_linear_water_has_two_imaginary_bends(validate):
    verdict = validate("water_linear", "O>>O")
    assert verdict.stage == "frequency"
    assert verdict.imaginary_cm1 == pytest.approx([-1983, -1983], abs=10)


def test_another_reaction_of_the_same_atoms_fails_and_shows_what_was_found(validate):
    verdict = validate("carbene", "C=O>>[H][H].[C-]#[O+]")
    assert (verdict.stage, verdict.endpoints) == ("endpoint_matching", ("C=O", "[CH]O"))
    assert "one end is the reactant; the other is [CH]O" in verdict.message
    assert re.search(r"it forms O2–H(\d) and breaks C1–H\1\.$", verdict.message)


@pytest.mark.parametrize(
    ("name", "reaction"), [("ch3_cl_far", "CCl>>[CH3].[Cl]"), ("lif_far", "[Li]F>>[Li].[F]")]
)
def test_a_dissociation_with_no_barrier_gets_a_negative_verdict(validate, name, reaction):
    assert not validate(name, reaction).passed


@pytest.mark.parametrize(
    ("place", "cause"), [(0.1, "C1 and H3 overlap"), (np.nan, "not a finite"), (500, "Å apart")]
)
def test_a_broken_guess_costs_no_gradient(place, cause):
    guess = Structure((6, 7, 1), np.array([[0, 0, 0], [1.2, 0, 0], [0, place, 0]]))
    verdict = validate_guess(guess, HCN)
    assert (verdict.stage, verdict.gradient_calls) == ("guess_preparation", 0)
    assert cause in verdict.message


def test_the_saddle_depends_on_neither_the_pose_nor_the_atom_order(data):
    guess = read_xyz(data / "vinoxy.xyz").reordered([5, 3, 1, 0, 2, 4])
    turned = Rotation.random(random_state=1).apply(guess.coordinates_angstrom.copy()) + 30
    verdict = validate_guess(guess.moved_to(turned), "C[C]=O>>C=C[O]")
    assert verdict.passed
    assert verdict.energy_hartree == pytest.approx(-9.713965, abs=1e-5)


@pytest.mark.parametrize("engine", ["xtb", "tblite"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_workers_do_not_change_a_digit(data, protocol, engine):
    guess = read_xyz(data / "flat_top.xyz")
    with WorkerPool(2) as pool:
        spread = validate_guess(guess, FLAT_TOP, protocol, pool, engine=engine)
    assert (
        spread.model_dump() == validate_guess(guess, FLAT_TOP, protocol, engine=engine).model_dump()
    )


@pytest.mark.parametrize(
    ("engine", "surface", "for_frequencies", "implementation"),
    [("xtb", Gfn2Surface, 0, "rxneval"), ("tblite", TbliteSurface, 2 * (3 * 6 - 6), "tblite")],
)
def test_every_gradient_is_counted_and_its_source_is_named(
    data, monkeypatch, engine, surface, for_frequencies, implementation
):
    calls, evaluate = [], surface.evaluate
    monkeypatch.setattr(surface, "evaluate", lambda *a: calls.append(1) or evaluate(*a))
    verdict = validate_guess(read_xyz(data / "vinoxy.xyz"), VINOXY, engine=engine)
    assert verdict.gradient_calls == len(calls) == sum(verdict.gradient_calls_by_stage.values())
    assert verdict.gradient_calls_by_stage.get("frequency", 0) == for_frequencies
    assert verdict.implementation == implementation


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_differences_and_tblite_find_the_same_saddle_as_our_hessian(data, monkeypatch, protocol):
    guess = read_xyz(data / "vinoxy.xyz")
    own = validate_guess(guess, VINOXY, protocol)
    monkeypatch.setattr("rxneval.qc.engines.gfn2.surface._HESSIAN_BYTES", 0)
    for engine in "xtb", "tblite":
        verdict = validate_guess(guess, VINOXY, protocol, engine=engine)
        assert verdict.passed
        assert verdict.gradient_calls_by_stage["frequency"] > 0
        assert verdict.energy_hartree == pytest.approx(own.energy_hartree, abs=1e-6)
        assert verdict.imaginary_cm1 == pytest.approx(own.imaginary_cm1, abs=3)


def test_a_verdict_names_tblite_after_a_fallback(data, monkeypatch):
    solve, calls = Field.solve, itertools.count()

    def failing_later(*arguments):
        if next(calls) > 5:
            raise ScfError
        return solve(*arguments)

    monkeypatch.setattr(Field, "solve", failing_later)
    verdict = validate_guess(read_xyz(data / "vinoxy.xyz"), VINOXY)
    assert (verdict.passed, verdict.implementation) == (True, "rxneval and tblite")


def test_a_solvent_gives_tblites_saddle_on_our_engine(data):
    own, expected = (
        validate_guess(read_xyz(data / "vinoxy.xyz"), VINOXY, solvent="water", engine=engine)
        for engine in ("xtb", "tblite")
    )
    assert (own.passed, own.implementation) == (True, "rxneval")
    assert own.energy_hartree == pytest.approx(expected.energy_hartree, abs=1e-6)
    assert own.imaginary_cm1 == pytest.approx(expected.imaginary_cm1, abs=3)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_bakers_poor_guesses_converge(published, protocol):
    converged = 0
    for path in sorted((published / "baker").glob("*.xyz")):
        charge, multiplicity = re.findall(r"=(-?\d)", path.read_text())
        guess = read_xyz(path)
        surface = Gfn2Surface(guess, int(charge), int(multiplicity))
        verdict = Validation(surface, PROTOCOLS[protocol], None).run(guess, None)
        converged += verdict.energy_hartree is not None
    assert converged >= 23


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_poor_guesses_of_our_own_converge(protocol):
    """Each is a small TS, with every coordinate moved by about 0.1 Å."""
    rng, reached = np.random.default_rng(0), []
    for entry in sorted(load_set("core"), key=lambda entry: (entry.atoms, entry.id))[:12]:
        saddle = parse_xyz(entry.reference.ts_xyz)
        guess = saddle.moved_to(saddle.coordinates_angstrom + rng.normal(0, 0.1, (len(saddle), 3)))
        energy_hartree = validate_guess(guess, entry.briefing.target, protocol).energy_hartree
        reached.append(energy_hartree == pytest.approx(entry.reference.ts_energy_hartree, abs=2e-5))
    assert sum(reached) >= 10


@pytest.mark.slow
def test_the_quick_hessian_invents_no_second_imaginary_mode(data):
    """By one-sided differences alone, this saddle's mode at 33 cm⁻¹ comes out as 59i."""
    reaction = "CNC(=CC(=O)OC)C(=O)OC.c1ccoc1>>CNC1(C(=O)OC)C2C=CC(O2)C1C(=O)OC"
    verdict = validate_guess(
        read_xyz(data / "soft_second_mode.xyz"), reaction, "fast", engine="tblite"
    )
    assert verdict.passed
    assert verdict.imaginary_cm1 == pytest.approx([-364], abs=10)


@pytest.mark.parametrize("name", ["bh9-03_30", "bh9-02_119"])
def test_a_converged_saddle_stays_where_it_is(name):
    """One has a mode so soft that three-body dispersion decides its sign.

    The other's first step is so short that its change of gradient is only noise.
    """
    [entry] = [each for each in load_set("large") if each.id == name]
    surface = Gfn2Surface(
        saddle := parse_xyz(entry.reference.ts_xyz),
        entry.briefing.charge,
        entry.briefing.multiplicity,
    )
    walker = Walker(surface, surface.point(saddle.coordinates_bohr, 0.2))
    assert find_saddle(walker, SaddleSettings(max_steps=2)) is Ending.CONVERGED
