import csv
import json

import pytest

from rxneval import (
    InputError,
    find_ts,
    parse_reaction,
    parse_xyz,
    read_structure,
    read_xyz,
    validate_guess,
)
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import plain_smiles, up_to_mirror_image
from rxneval.finder.conformers.saddles import lowest_saddle
from rxneval.finder.notes import lower_saddles, notes_on_zero
from rxneval.finder.species import states_of_parts
from rxneval.qc.engines import choose_engine

DIELS_ALDER = "C=CC#N.C1=CC=CC1>>"
ENDO, EXO = "N#C[C@@H]1C[C@@H]2C=C[C@H]1C2", "N#C[C@H]1C[C@@H]2C=C[C@H]1C2"


def find(reaction, **options):
    return find_ts(reaction, protocol="fast", **options)


@pytest.mark.slow
def test_hydroboration_is_anti_markovnikov_and_a_table_gives_the_gap(rxneval, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("name,reaction\nmark,CC=C.B>>CC(B)C\nanti,B.C=CC>>CCCB\nother,C=O>>[CH]O\n")
    done = rxneval("ts", "find", table, "--out", tmp_path / "out", "--workers", 1)
    with (tmp_path / "out" / "summary.csv").open(encoding="utf-8-sig") as file:
        mark, anti, other = csv.DictReader(file)
    gap = float(mark["barrier_kcal_mol"]) - float(anti["barrier_kcal_mol"])
    assert gap == pytest.approx(1.8, abs=0.1)
    assert float(anti["energy_hartree"]) == pytest.approx(-12.194850, abs=1e-5)
    assert [len(anti[f"bonds_{kind}"].split()) for kind in ("formed", "broken")] == [2, 1]
    assert [row["compared_with"] for row in (mark, anti, other)] == ["anti", "anti", ""]
    assert 1 < float(mark["free_energy_above_kcal_mol"]) < 3
    assert (anti["ratio_percent"], mark["ratio_percent"]) == ("", "")
    assert "anti +0.0, mark +" in done.stdout
    assert "the faster regioisomer" in done.stdout
    assert "too low" in done.stdout


def test_a_much_lower_rejected_saddle_gets_a_note(data):
    shift = validate_guess(read_xyz(data / "hydroboration_returned_anti_ts.xyz"), "CC=C.B>>CCCB")
    rival = validate_guess(read_xyz(data / "hydroboration.xyz"), "CC=C.B>>CC(B)C")
    (note,) = lower_saddles(shift, [shift, rival])
    assert "kcal/mol lower was rejected. It joins B.C=CC and BCCC." in note
    of_other_reactants = rival.model_copy(update={"endpoints": ("CC(B)C", "BCCC")})
    assert not lower_saddles(shift, [shift, of_other_reactants])


def test_endo_and_exo_share_one_zero_and_an_unmarked_product_lists_both():
    endo, exo = (
        find(DIELS_ALDER + product, conformers=1, seed=seed)
        for seed, product in enumerate((ENDO, EXO))
    )
    assert endo.reactants == exo.reactants
    assert endo.barrier_kcal_mol - exo.barrier_kcal_mol == pytest.approx(0.52, abs=0.03)
    both = find(DIELS_ALDER + "N#CC1CC2C=CC1C2")
    names = [up_to_mirror_image(each.endpoints[1]) for each in both.stereoisomers]
    assert names == [up_to_mirror_image(EXO), up_to_mirror_image(ENDO)]
    barriers = [each.barrier_kcal_mol for each in both.stereoisomers]
    assert barriers == pytest.approx([exo.barrier_kcal_mol, endo.barrier_kcal_mol], abs=0.02)
    # Two molecules become one, which costs about 45 cal/mol/K.
    assert 12 < both.free_energy_barrier_kcal_mol - both.barrier_kcal_mol < 16


def test_every_seed_finds_the_lowest_ring_closure():
    results = [find("[CH2]CC=C>>[CH2]C1CC1", seed=seed) for seed in range(4)]
    barriers = [each.barrier_kcal_mol for each in results]
    assert max(barriers) - min(barriers) < 0.05


def test_a_known_ts_leads_to_the_lowest_of_its_own_stereoisomer():
    reaction = parse_reaction("C=COCC=CC>>O=CCC(C)C=C")
    cis = find("C=COC/C=C\\C>>O=CCC(C)C=C", conformers=6)
    boat = validate_guess(parse_xyz(cis.other_conformers[-1].ts_xyz), reaction, "fast")
    lowest = lowest_saddle(boat, reaction, choose_engine(), candidates=20)
    assert lowest.energy_hartree == pytest.approx(cis.energy_hartree, abs=5e-5)
    assert lowest.energy_hartree < boat.energy_hartree - 1e-3
    assert lowest.endpoints == boat.endpoints


def test_the_ts_of_another_stereoisomer_is_not_a_conformer():
    result = find("C=COCC=CC>>O=CCC(C)C=C", conformers=8)
    reactants = [each.endpoints[0] for each in result.stereoisomers]
    assert reactants == [plain_smiles("C=COC/C=C/C"), plain_smiles(r"C=COC/C=C\C")]
    assert {each.endpoints[0] for each in result.other_conformers} == {reactants[0]}


@pytest.mark.slow
def test_a_given_reactant_is_the_zero_where_the_irc_ends_far_above_it(published):
    start, end = (read_xyz(published / "mobh" / f"32{side}.xyz") for side in "RP")
    result = find(None, reactant=start, product=end, conformers=1)
    # A tetrahedral isomer lies 2 below the given square planar complex, and is not its conformer.
    assert (result.charge, result.barrier_kcal_mol) == (1, pytest.approx(21.5, abs=0.4))
    assert result.energies.endpoints.forward_barrier_kcal_mol < 2


def test_each_species_of_a_row_gets_inputs_in_that_rows_solvent(rxneval, data, tmp_path):
    table = tmp_path / "scope.csv"
    table.write_bytes(b"".join((data / "scope.csv").read_bytes().splitlines(True)[:3]))
    done = rxneval("ts", "find", table, "--out", tmp_path / "out", "--workers", 1, "--json")
    water, gas = (tmp_path / "out" / row["folder"] for row in json.loads(done.stdout))
    for folder in water, gas:
        inputs = [*folder.glob("*.inp"), *folder.glob("*.gjf")]
        assert len(inputs) == 10  # the TS, two reactants and two products
        assert {"water" in file.read_text().lower() for file in inputs} == {folder == water}
    states = {(len(s), s.charge) for s in map(read_structure, water.glob("refine_reactant_*"))}
    assert states == {(5, 0), (1, -1)}


def test_an_agent_is_refused_and_both_fixes_are_suggested():
    with pytest.raises(InputError, match=r"'O' would take no part.*both sides.*leave it out"):
        find("CC=O>O>C=CO")


def test_the_zero_is_the_complex_if_the_charge_is_not_in_the_smiles():
    result = find("C.[CH3]>>[CH3].C", conformers=1)
    assert (result.zero, [each.multiplicity for each in result.reactants]) == ("separated", [1, 2])
    bound = find("[Cl].CBr>>ClC.[Br]", charge=-1, conformers=1)
    assert (bound.zero, bound.charge, len(bound.reactants)) == ("complex", -1, 1)
    from_end = bound.energies.endpoints.forward_barrier_kcal_mol
    assert bound.barrier_kcal_mol == pytest.approx(from_end, abs=0.1)


@pytest.mark.parametrize(
    ("smiles", "total", "spins"),
    [
        ("[CH3].O=O", 2, [2, 3]),
        ("[O][O].[CH3]", 2, [3, 2]),
        ("[CH3].[O]", 2, [2, 3]),
        ("[CH3].Cl[C]Cl", 2, [2, 1]),
        ("C=C.O=O", 1, [1, 1]),
    ],
)
def test_oxygen_is_a_triplet_beside_a_radical(smiles, total, spins):
    assert [spin for _, spin in states_of_parts(parse_smiles(smiles), 0, total)] == spins


def test_a_conformer_below_the_energy_zero_gets_a_note():
    result = find("C#N>>[C-]#[NH+]", conformers=1)
    assert not notes_on_zero(result)
    missed = result.model_copy(update={"barrier_kcal_mol": result.barrier_kcal_mol - 2})
    assert "ends 2.0 kcal/mol below the zero, in a conformer" in notes_on_zero(missed)[0]


def test_a_result_saves_its_files_and_gives_its_irc(tmp_path):
    result = find("C#N>>[C-]#[NH+]", temperature=500)
    assert max(frame.energy_hartree for frame in result.irc) == result.energy_hartree
    result.save(tmp_path)
    assert {"view.html", "irc.xyz", "refine_product_1.gjf"} < {f.name for f in tmp_path.iterdir()}
    assert len(parse_xyz((tmp_path / "reactant_1.xyz").read_text())) == 3
    for kelvin in 0, -78, float("nan"):
        with pytest.raises(InputError, match="in kelvin"):
            find("C#N>>[C-]#[NH+]", temperature=kelvin)


def test_a_reactant_that_relaxes_to_a_flat_saddle_is_pushed_off_it():
    result = find("C1=CCS(=O)(=O)C1>>C=CC=C.O=S=O", conformers=1)
    assert result.reactants[0].symmetry_number == 1  # the ring is puckered
    assert result.free_energy_barrier_kcal_mol == pytest.approx(19.4, abs=0.1)


def test_isotopes_have_their_masses_in_the_barrier_and_in_the_dft_inputs(tmp_path):
    light = find("CCCl>>C=C.Cl", conformers=1)
    heavy = find("[2H]C([2H])([2H])CCl>>[2H]C([2H])=C.[2H]Cl", conformers=1)
    assert heavy.barrier_kcal_mol == pytest.approx(light.barrier_kcal_mol, abs=0.02)
    free = [each.free_energy_barrier_kcal_mol for each in (light, heavy)]
    assert free == pytest.approx([55.9, 56.9], abs=0.1)
    assert light.imaginary_cm1 + heavy.imaginary_cm1 == pytest.approx((-1202, -935), abs=15)
    # 1,1-Dideuterioethene has lost two of ethene's four rotations.
    labels = sorted((each.isotopes.count(2), each.symmetry_number) for each in heavy.products)
    assert labels == [(1, 1), (2, 2)]
    heavy.save(tmp_path)
    for name, label in ("refine.gjf", "H(Iso=2) "), ("refine.inp", " M 2.01410"):
        assert (tmp_path / name).read_text().count(label) == 3
        assert len(read_structure(tmp_path / name)) == 8


@pytest.mark.parametrize(
    ("reaction", "cause"),
    [
        ("[2H]C#N>>[C-]#[NH+]", "isotopes are not balanced"),
        ("[1CH]#N>>[1C-]#[NH+]", "no isotope 1C"),
        ("C[C@H](OC=C)C#CC>>CC=[C@]=C(C)CC=O", "axis of an allene"),
        ("C[C@H](OC=C)C#CC>>CC=[C@AL2]=C(C)CC=O", "axis of an allene"),
        ("C/C=C=C=C/C>>CC#CC=CC", "cumulene"),
        ("Cl[Pt@SP1](Cl)(C)C>>Cl[Pt]Cl.CC", "not tetrahedral"),
    ],
)
def test_an_unsupported_stereo_mark_is_refused(reaction, cause):
    with pytest.raises(InputError, match=cause):
        find(reaction)


def test_ions_in_a_solvent_get_their_own_accuracy_note():
    gas, water = (find("[Br-].CCl>>BrC.[Cl-]", conformers=1, solvent=s) for s in (None, "water"))
    assert "BH9" in gas.notes[-1]
    assert "reaction energies" in gas.notes[-1]
    assert "BH9" not in " ".join(water.notes)
    assert "barriers and reaction energies can be wrong by tens" in water.notes[-1]


def test_a_spectator_molecule_gets_a_note():
    result = find("[H:1]C([H:2])=O.CO>>CO.[C-]#[O+].[H:1][H:2]", conformers=1)
    assert [note.split(":")[0] for note in result.notes if "spectator" in note] == [
        "CH4O is a spectator"
    ]


def test_dft_inputs_have_the_temperature_and_diffuse_functions_for_anions(tmp_path):
    result = find("[Br-].CCl>>BrC.[Cl-]", conformers=1, temperature=350)
    result.save(tmp_path / "default")
    for stem in "refine", "refine_reactant_1", "refine_reactant_2":  # the neutral one too
        orca, gaussian = (
            (tmp_path / "default" / f"{stem}.{s}").read_text() for s in ("inp", "gjf")
        )
        assert " ma-def2-SVP " in orca
        assert "%freq Temp 350 end" in orca
        assert " ExtraBasis Temperature=350 " in gaussian
        assert gaussian.endswith(" 1.0\n****\n\n")
    for line in "#P M062X/6-31+G*", "# M062X/6-31+G*", "#M062X/6-31+G*":
        result.save(tmp_path / "own", gaussian_method=line)
        route = (tmp_path / "own" / "refine.gjf").read_text().splitlines()[1]
        assert route.startswith("#P M062X/6-31+G* Temperature=350 Opt")
