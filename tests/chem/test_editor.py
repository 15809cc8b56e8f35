import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdMolTransforms
from scipy.spatial.transform import Rotation

from rxneval import Edit, InputError, Structure, apply_edits, measure, read_xyz
from rxneval.chem.editing.contacts import describe_contacts, short_contacts
from rxneval.chem.editing.editor import apply_edit
from rxneval.chem.editing.measure import KIND_OF_COUNT, wrapped_degrees


def embedded(smiles):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    return molecule


def built(*smiles):
    """Molecules 6 Å apart. Each one's heavy atoms come before its hydrogens."""
    molecules = [embedded(one) for one in smiles]
    numbers = tuple(atom.GetAtomicNum() for m in molecules for atom in m.GetAtoms())
    parts = [m.GetConformer().GetPositions() + 6 * i / 3**0.5 for i, m in enumerate(molecules)]
    return Structure(numbers, np.vstack(parts))


def edit(*words, move="fragment"):
    return Edit(kind=KIND_OF_COUNT[len(words) - 1], atoms=words[:-1], value=words[-1], move=move)


def moved(before, after):
    shifts = np.linalg.norm(after.coordinates_angstrom - before.coordinates_angstrom, axis=1)
    return set((np.flatnonzero(shifts > 1e-9) + 1).tolist())


def shape(structure, atoms):
    indices = [atom - 1 for atom in sorted(atoms)]
    return structure.distances_angstrom()[np.ix_(indices, indices)]


MIXTURE = built("CC1CC1C#N", "O")
DIMER = built("CO", "N")  # methanol is atoms 1 to 6, and ammonia 7 to 10


@st.composite
def edits(draw):
    atoms = draw(st.lists(st.integers(1, len(MIXTURE)), min_size=2, max_size=4, unique=True))
    values = {2: st.floats(0.5, 6), 3: st.floats(5, 180), 4: st.floats(-360, 360)}[len(atoms)]
    return edit(*atoms, draw(values), move=draw(st.sampled_from(["fragment", "atom"])))


def applied_if_defined(structure, changes):
    try:
        return apply_edits(structure, changes)
    except InputError as error:
        assume("undefined" not in str(error) and "same place" not in str(error))
        raise


@given(edits())
def test_an_edit_reaches_its_value_by_a_rigid_move_that_spares_the_other_named_atoms(change):
    after = applied_if_defined(MIXTURE, [change])
    miss = wrapped_degrees(measure(after, change.atoms).value - change.value)
    assert miss == pytest.approx(0, abs=1e-6)
    group = moved(MIXTURE, after)
    assert group.isdisjoint(change.atoms[:-1])
    assert shape(after, group) == pytest.approx(shape(MIXTURE, group))
    assert change.move == "fragment" or group <= {change.atoms[-1]}


@given(st.lists(edits(), min_size=2, max_size=6))
def test_stored_edits_replay_to_the_geometry_that_was_built_step_by_step(changes):
    stored = [Edit.model_validate_json(change.model_dump_json()) for change in changes]
    replayed = applied_if_defined(MIXTURE, stored)
    stepwise = MIXTURE
    for change in changes:
        stepwise = pickle.loads(pickle.dumps(apply_edit(stepwise, change)))
    assert np.array_equal(stepwise.coordinates_angstrom, replayed.coordinates_angstrom)


@given(edits())
def test_an_edit_does_not_depend_on_how_the_structure_lies_in_space(change):
    turned = MIXTURE.moved_to(Rotation.random(rng=3).apply(MIXTURE.coordinates_angstrom.copy()) + 2)
    one, other = (applied_if_defined(start, [change]) for start in (MIXTURE, turned))
    assert one.distances_angstrom() == pytest.approx(other.distances_angstrom(), abs=1e-6)


@pytest.mark.parametrize(
    ("words", "setter"),
    [
        ((2, 3, 2.2), rdMolTransforms.SetBondLength),
        ((1, 2, 3, 95), rdMolTransforms.SetAngleDeg),
        ((1, 2, 3, 4, -70), rdMolTransforms.SetDihedralDeg),
    ],
)
def test_edits_along_a_chain_agree_with_rdkit(words, setter):
    molecule = embedded("CCC(F)O")
    setter(molecule.GetConformer(), *(atom - 1 for atom in words[:-1]), words[-1])
    ours = apply_edit(built("CCC(F)O"), edit(*words))
    assert ours.coordinates_angstrom == pytest.approx(molecule.GetConformer().GetPositions())


@pytest.mark.parametrize("words", [(1, 4, 2.1), (2, 3, 4, 110), (1, 2, 3, 4, 20)])
def test_a_ring_atom_moves_with_its_substituents(data, words):
    ring = read_xyz(data / "cyclobutene.xyz")
    assert moved(ring, apply_edit(ring, edit(*words))) == {4, 9, 10}


def test_a_dihedral_about_a_ring_bond_twists_both_substituents(data):
    ring = read_xyz(data / "cyclobutene.xyz")
    assert moved(ring, apply_edit(ring, edit(3, 2, 1, 5, 150))) == {5, 6}


def test_an_improper_dihedral_spares_the_branch_that_it_is_measured_from(data):
    molecule = read_xyz(data / "fluoroethane.xyz")
    assert moved(molecule, apply_edit(molecule, edit(7, 1, 2, 3, 170))) == {3, 8}
    assert moved(molecule, apply_edit(molecule, edit(7, 2, 1, 3, 170))) == {3}


@pytest.mark.parametrize(
    "words",
    [(1, 7, 2), (2, 1, 7, 170), (1, 7, 8, 110), (6, 2, 1, 7, 9), (2, 1, 7, 8, 9), (1, 7, 8, 9, 9)],
)
def test_the_six_coordinates_between_two_molecules_move_the_second_as_a_whole(words):
    after = apply_edit(DIMER, edit(*words))
    ammonia = {7, 8, 9, 10}
    assert moved(DIMER, after) == ammonia - set(words[:-2])
    assert shape(after, ammonia) == pytest.approx(shape(DIMER, ammonia))


def test_a_stretched_bond_still_carries_its_group_and_a_forming_bond_carries_nothing():
    close = apply_edits(DIMER, [edit(1, 2, 2.5), edit(1, 7, 1.5)])
    assert moved(close, apply_edit(close, edit(7, 1, 2.0))) == {1, 2, 3, 4, 5, 6}


def test_a_transferring_hydrogen_stays_with_the_atom_it_started_on():
    flight = apply_edits(DIMER, [edit(2, 6, 1.5), edit(6, 7, 1.05), edit(2, 6, 7, 180)])
    assert measure(flight, (2, 7)).value == pytest.approx(2.55)
    assert moved(flight, apply_edit(flight, edit(2, 7, 3.0))) == {7, 8, 9, 10}


@pytest.mark.parametrize("offset", [0, 1e-13, 1e-6, 1e-3])
@pytest.mark.parametrize("atoms", [(2, 1, 3), (1, 2, 3)])  # 180° and 0°
@pytest.mark.parametrize("degrees", [104.5, 180])
def test_a_straight_angle_bends(offset, atoms, degrees):
    water = Structure((8, 1, 1), np.array([[0, 0, 0], [0.93, 0, 0], [-0.93, offset, offset]]))
    bent = apply_edit(water, edit(*atoms, degrees))
    assert measure(bent, atoms).value == pytest.approx(degrees)
    assert measure(bent, atoms[1:]).value == pytest.approx(measure(water, atoms[1:]).value)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (("bond", (0, 1), 2), "no atom 0: atoms are numbered from 1 to 6"),
        (("bond", (1, 7), 2), "no atom 7"),
        (("angle", (1, 2, 1), 90), "Atom 1 is named twice"),
        (("angle", (1, 2), 90), "this angle names 2"),
        (("bond", (1, 2), -0.2), "not the change"),
        (("bond", (1, 2), 1e300), "from 0.3 to 50 ångström"),
        (("angle", (2, 1, 3), 190), "from 1 to 180 degrees"),
        (("dihedral", (2, 1, 3, 4), 60), "Cl2-C1-Cl3 is a straight line"),
    ],
)
def test_a_bad_edit_is_refused_with_its_place_and_cause(data, fields, cause):
    bad = Edit(**dict(zip(("kind", "atoms", "value"), fields, strict=True)))
    with pytest.raises(InputError, match=f"Edit 2 .*{cause}"):
        apply_edits(read_xyz(data / "sn2_identity.xyz"), [edit(1, 4, 1.1), bad])


@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_a_value_must_be_finite(value):
    with pytest.raises(ValidationError, match="finite"):
        edit(1, 2, value)


def test_atoms_at_one_place_give_no_direction():
    with pytest.raises(InputError, match="same place"):
        apply_edit(Structure((1, 1), np.zeros((2, 3))), edit(1, 2, 0.74))


def test_measurements_of_a_known_shape():
    # Seen along +z, the near bond (+x) turns clockwise onto the far one (+y): IUPAC's +90°.
    shape = Structure((1, 8, 8, 1), np.array([[1, 0, 0], [0, 0, 0], [0, 0, 1.5], [0, 1, 1.5]]))
    values = [measure(shape, atoms).value for atoms in ((2, 3), (1, 2, 3), (1, 2, 3, 4))]
    assert values == pytest.approx([1.5, 90, 90])


def test_the_change_of_a_dihedral_goes_the_short_way_round():
    before, after = (apply_edit(DIMER, edit(3, 1, 2, 6, degrees)) for degrees in (170, -170))
    found = measure(after, (3, 1, 2, 6), against=before)
    assert found.describe() == "dihedral H3-C1-O2-H6: -170.0° (reactant 170.0°, change +20.0°)"


def test_structures_in_different_atom_orders_are_not_compared():
    with pytest.raises(InputError, match="C1 in one is O1 in the other"):
        measure(built("CO"), (1, 2), against=built("OC"))


@pytest.mark.parametrize("smiles", ["C1C2C1C2", "N#N", "[C-]#[O+]", "[H][H]", "CC(C)(C)S(=O)(=O)C"])
def test_ordinary_molecules_have_no_short_contacts(smiles):
    assert short_contacts(built(smiles)) == []


def test_a_clash_is_reported_once_it_is_new_and_not_when_it_is_meant():
    close = apply_edits(DIMER, [edit(2, 6, 7, 180), edit(6, 7, 8, 110), edit(6, 7, 1.3)])
    assert "H6···N7 1.30 Å" in describe_contacts(short_contacts(close, DIMER))
    assert (6, 7) not in [c.atoms for c in short_contacts(close, DIMER, ignore=[(7, 6)])]
    assert short_contacts(close, close) == []


def test_a_compressed_bond_is_reported_even_when_the_pair_is_meant_to_be_close():
    crushed = apply_edit(DIMER, edit(1, 2, 0.8))
    assert short_contacts(crushed, DIMER, ignore=[(1, 2)])[0].atoms == (1, 2)
