"""Two barriers pin PySCF. GFN1-xTB is the higher level elsewhere, since it is quick to solve."""

import calculators
import pytest
from threadpoolctl import threadpool_info

from rxneval import InputError, find_ts, parse_reaction, parse_xyz, read_xyz, validate_guess
from rxneval.api.finding import FindOptions, prepare_search
from rxneval.finder import levels
from rxneval.finder.notes import hit_rate
from rxneval.finder.progress import SearchProgress
from rxneval.qc.engines import choose_engine
from rxneval.qc.engines.dft import DftEngine
from rxneval.qc.engines.solvents import DIELECTRICS, SMD_NAMES, SOLVENTS
from rxneval.qc.search.relax import relax

HCN, ELIMINATION = "C#N>>[C-]#[NH+]", "CCF>>C=C.F"
QUICK = {"protocol": "fast", "conformers": 1}
pytestmark = pytest.mark.usefixtures("private_cache")


# From fully converged geometries, and plain PySCF on a (60, 302) grid with no density fitting.
@pytest.mark.parametrize(
    ("reaction", "barrier", "reaction_energy"), [(HCN, 47.30, 12.62), ("C=O>>[CH]O", 87.14, 58.29)]
)
def test_two_barriers_at_def2_svp(reaction, barrier, reaction_energy):
    result = find_ts(reaction, multiplicity=1, refine_level="M06-2X/def2-SVP", **QUICK)
    assert (result.level, result.unrefined.level) == ("M06-2X/def2-SVP", "GFN2-xTB")
    assert result.barrier_kcal_mol == pytest.approx(barrier, abs=0.1)
    assert result.reaction_energy_kcal_mol == pytest.approx(reaction_energy, abs=0.1)


def test_refinement_reaches_the_higher_levels_own_saddle_and_minima(tmp_path):
    result = find_ts(ELIMINATION, refine_level=calculators.gfn1, **QUICK)
    before, gfn1 = result.unrefined, choose_engine(engine=calculators.gfn1)
    start, reactant = parse_xyz(before.ts_xyz), parse_xyz(before.reactants[0].xyz)
    saddle = validate_guess(start, ELIMINATION, "fast", engine=calculators.gfn1).energy_hartree
    zero = relax(gfn1.surface(reactant, 0, 1), reactant).energy_hartree
    assert result.barrier_kcal_mol == pytest.approx((saddle - zero) * 627.51, abs=0.1)
    # A single point would be 6 kcal/mol off.
    assert (gfn1.surface(start, 0, 1).energy(start.coordinates_bohr) - saddle) * 627.51 > 5
    assert before.barrier_kcal_mol == pytest.approx(72.23, abs=0.02)
    thermal = [
        each.free_energy_barrier_kcal_mol - each.barrier_kcal_mol for each in (result, before)
    ]
    assert thermal[0] == pytest.approx(thermal[1], abs=0.02)
    assert result.energies.endpoints is None
    assert "BH9" not in " ".join(result.notes)
    result.save(tmp_path / "out")
    written = read_xyz(tmp_path / "out" / "ts.xyz")
    energy = gfn1.surface(written, 0, 1).energy(written.coordinates_bohr)
    assert energy == pytest.approx(result.energy_hartree, abs=1e-5)


def test_a_saddle_that_the_higher_level_lacks_gives_no_barrier():
    # In GFN1-xTB, the energy only falls as bromide comes in.
    result = find_ts("[Br-].CCl>>BrC.[Cl-]", refine_level=calculators.gfn1, **QUICK)
    assert (result.passed, result.barrier_kcal_mol, result.unrefined.passed) == (False, None, True)
    assert "did not survive" in result.message
    assert "may have no barrier" in result.message


def test_an_interrupted_refinement_keeps_its_work_and_resumes(tmp_path):
    class Interrupting(SearchProgress):
        def report(self, stage):
            super().report(stage)
            if "3 calculations done" in stage:
                raise KeyboardInterrupt

    search = prepare_search(ELIMINATION, FindOptions(refine_level=calculators.gfn1, **QUICK))
    progress = Interrupting()
    with pytest.raises(KeyboardInterrupt):
        search.run(progress=progress)
    assert progress.stage.endswith(" s left")
    assert progress.best.level == "GFN2-xTB"
    stored = {file: file.stat().st_mtime_ns for file in (tmp_path / "store").iterdir()}
    assert len(stored) == 3
    resumed = search.run()
    assert {file: file.stat().st_mtime_ns for file in stored} == stored
    count = len(list((tmp_path / "store").iterdir()))
    assert search.run().barrier_kcal_mol == resumed.barrier_kcal_mol
    assert len(list((tmp_path / "store").iterdir())) == count


def test_a_gas_phase_calculator_gets_the_solvation_energy_of_the_search():
    result = find_ts(HCN, solvent="water", refine_level=calculators.gfn2, **QUICK)
    assert result.level.endswith("plus GFN2-xTB's ALPB(water)")
    assert result.barrier_kcal_mol == pytest.approx(result.unrefined.barrier_kcal_mol, abs=0.02)
    assert abs(result.barrier_kcal_mol - 73.2) > 0.5


def test_each_stereoisomer_is_refined():
    result = find_ts(
        "CC(F)CC>>CC=CC.F", protocol="fast", conformers=4, refine_level=calculators.gfn1
    )
    assert len(result.stereoisomers) == len(result.unrefined.stereoisomers) > 1
    zero = result.reactants[0].energy_hartree
    for each in result.stereoisomers:
        assert each.barrier_kcal_mol == pytest.approx(
            (each.energy_hartree - zero) * 627.51, abs=0.01
        )
        assert 40 < each.barrier_kcal_mol < 90


@pytest.mark.parametrize(
    ("reaction", "choice", "label"),
    [
        (HCN, "M06-2X/def2-TZVP", "M06-2X/def2-TZVP with SMD(water)"),
        ("[Cl-].CBr>>ClC.[Br-]", "M06-2X/def2-TZVP", "M06-2X/ma-def2-TZVP with SMD(water)"),
        ("N.CCl>>C[NH3+].[Cl-]", "PBE0/cc-pVDZ", "PBE0/ma-cc-pVDZ with SMD(water)"),
        ("[Cl-].CBr>>ClC.[Br-]", "PBE0/def2-SVPD", "PBE0/def2-SVPD with SMD(water)"),
    ],
)
def test_any_anion_adds_diffuse_functions(reaction, choice, label):
    assert levels.choose_level(choice, [parse_reaction(reaction)], "water").label == label


def test_smd_solvates_iodide_and_knows_every_solvent():
    from pyscf.solvent.smd import solvent_db

    assert {SMD_NAMES.get(name, name) for name in set(SOLVENTS) - set(DIELECTRICS)} < set(
        solvent_db
    )
    ion = parse_xyz("1\n\nI 0 0 0\n")
    gas, water = (
        DftEngine("PBE", "def2-SVP", solvent, True).surface(ion, -1, 1).energy(ion.coordinates_bohr)
        for solvent in (None, "water")
    )
    assert -299 < gas < -297  # the core potential leaves 26 electrons
    assert -85 < (water - gas) * 627.51 < -55  # experiment has about −60


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("M06-2X", "FUNCTIONAL/BASIS"),
        ("M07/def2-SVP", "no functional 'M07'"),
        ("PBE/def3-SVP", "no basis 'def3-SVP'"),
        ("B2PLYP/def2-SVP", "double hybrid"),
        ("ase:nowhere:model", "Cannot load"),
    ],
)
def test_a_bad_level_is_refused_before_the_search(choice, cause):
    with pytest.raises(InputError, match=cause):
        prepare_search(HCN, FindOptions(refine_level=choice))


@pytest.mark.parametrize(
    ("functional", "state"), [("M06-2X", (1, 2)), ("PBE", (0, 1)), ("CAM-B3LYP", (0, 1))]
)
def test_our_faster_dft_matches_plain_pyscf_in_water(functional, state):
    water = parse_xyz("3\n\nO 0 0 0\nH 0 0.1 1\nH 0.9 0 -0.3\n")
    engine = DftEngine(functional, "def2-SVP", "water")
    surface = engine.surface(water, *state)
    energy, gradient = surface.energy(water.coordinates_bohr), surface(water.coordinates_bohr)[1]
    plain = engine.molecule(water.numbers, water.coordinates_bohr, *state).KS(xc=functional).SMD()
    plain.with_solvent.solvent, plain.with_solvent.lebedev_order = "water", 17
    plain.grids.atom_grid = 50, 194
    assert energy == pytest.approx(plain.kernel(), abs=3e-4)
    plain.with_solvent.lebedev_order = 11  # a gradient has a coarser cavity
    plain.reset().kernel()
    assert gradient == pytest.approx(plain.nuc_grad_method().kernel(), abs=1e-3)


def test_a_finished_calculation_leaves_no_integrals_on_disk(tmp_path, monkeypatch):
    hydrogen = parse_xyz("2\n\nH 0 0 0\nH 0 0 0.74\n")
    surface = DftEngine("PBE0", "def2-SVP", "water").surface(hydrogen, 0, 1)
    monkeypatch.setattr("pyscf.lib.param.TMPDIR", str(tmp_path))
    monkeypatch.setattr("pyscf.gto.mole.MoleBase.max_memory", 1)  # so that they go to a file
    for calculate in surface.energy, surface:
        calculate(hydrogen.coordinates_bohr)
        assert not list(tmp_path.iterdir())


def test_a_refinement_on_several_threads_has_only_one_pool_of_them():
    threads = set()

    class Watching(SearchProgress):
        def report(self, stage):
            if "calculation" in stage:
                threads.update((p["user_api"], p["num_threads"]) for p in threadpool_info())

    search = prepare_search(HCN, FindOptions(refine_level="PBE/def2-SVP", **QUICK))
    assert search.run(progress=Watching(), threads=2).passed
    assert threads == {("openmp", 2), ("blas", 1)}


@pytest.mark.parametrize(
    ("level", "words"),
    [
        (choose_engine("water").label, "In 64 pairs"),
        (choose_engine(engine="tblite").label, "In 64 pairs"),
        (DftEngine("m06-2x", "def2-tzvp", "water").label, "In 12 pairs"),
        (DftEngine("M06-2X", "def2-TZVPP").label, "has not been measured"),
    ],
)
def test_a_hit_rate_is_given_only_for_the_level_that_it_was_measured_at(level, words):
    assert words in hit_rate(level)
