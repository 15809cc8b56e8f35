import pytest
from rdkit import Chem
from rdkit.Chem import rdDistGeom

from rxneval import Structure, format_xyz, read_xyz, validate_guess
from rxneval.chem.bonds.graph import graph_of_molecule
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import fits_stereochemistry, stereo_smiles, up_to_mirror_image


@pytest.mark.parametrize(
    ("built", "drawn", "fits"),
    [
        ("C[C@H](F)Cl", "Cl[C@@H](F)C", True),
        ("C[C@H](F)Cl", "C[C@@H](F)Cl", False),
        ("C[C@H](F)Cl", "CC(F)Cl", True),
        ("C/C=C/F", "F/C=C/C", True),
        ("C/C=C/F", r"F/C=C\C", False),
        ("C[S@](=O)CC", "C[S@@](=O)CC", False),
        ("C[S@](=O)CC", "C[S@](=O)CC", True),
        ("C[C@H]1CC[C@@H](C)CC1", "C[C@H]1CC[C@H](C)CC1", False),
        ("CO[P@](=O)([O-])O", "CO[P@@](=O)([O-])O", True),
        ("C[S@](=O)[O-]", "C[S@@](=O)[O-]", True),
        ("CO[P@](=S)([O-])OCC", "CO[P@@](=S)([O-])OCC", False),
        ("C[C@H]([O-])O", "C[C@@H]([O-])O", False),
        # A meso compound holds both hands, so one mark fits at either of its centres.
        ("C[C@H](O)[C@H](O)C", "C[C@@H](O)C(C)O", True),
        ("C[C@H](O)[C@H](O)C", "C[C@H](O)C(C)O", True),
    ],
)
def test_a_geometry_fits_only_the_marks_of_its_own_stereoisomer(built, drawn, fits):
    molecule = parse_smiles(built)
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    graph = graph_of_molecule(molecule)
    structure = Structure(graph.numbers, molecule.GetConformer().GetPositions())
    assert fits_stereochemistry(parse_smiles(drawn), structure, graph) is fits


@pytest.mark.parametrize(
    ("smiles", "marks"),
    [("COP(=O)([O-])O", 0), ("COP(=O)(O)OCC", 0), ("CS(=O)[O-]", 0), ("COP(=O)(C)OCC", 1)],
)
def test_equivalent_oxygens_make_no_stereocentre(smiles, marks):
    molecule = parse_smiles(smiles)
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    assert ("@" in stereo_smiles(molecule, molecule.GetConformer().GetPositions())) == marks


@pytest.mark.parametrize(
    ("name", "reaction", "reached"),
    [
        ("cyclobutene_EZ_ts", "C[C@H]1C=C[C@H]1C>>C/C=C/C=C/C", r"C/C=C/C=C\C"),
        (
            "da_exo_ts",
            "C=CC#N.C1=CC=CC1>>N#C[C@@H]1C[C@@H]2C=C[C@H]1C2",
            "N#C[C@H]1C[C@@H]2C=C[C@H]1C2",
        ),
    ],
)
def test_the_ts_of_another_stereoisomer_fails_and_names_it(data, name, reaction, reached):
    guess = read_xyz(data / f"{name}.xyz")
    strict, lax = (validate_guess(guess, reaction, "fast", ignore_stereo=x) for x in (False, True))
    assert (strict.stage, lax.passed) == ("endpoint_matching", True)
    assert strict.endpoints[1] == lax.endpoints[1] == Chem.CanonSmiles(reached)
    assert f"another stereoisomer: the product is {strict.endpoints[1]}, not" in strict.message


def test_two_geometries_stand_for_the_reaction_and_its_stereochemistry(rxneval, data, tmp_path):
    guess = data / "da_exo_ts.xyz"
    ends = validate_guess(read_xyz(guess), "C=CC#N.C1=CC=CC1>>N#CC1CC2C=CC1C2", "fast").trace.ends
    start, end = (each.structure for each in ends)
    assert validate_guess(read_xyz(guess), protocol="fast", reactant=start, product=end).passed
    (tmp_path / "R.xyz").write_text(format_xyz(start))
    (tmp_path / "P.xyz").write_text(format_xyz(end.moved_to(-end.coordinates_angstrom)))
    options = "--reactant", "R.xyz", "--product", "P.xyz", "--workers", 1
    done = rxneval("ts", "validate", guess, *options, cwd=tmp_path)
    assert (done.returncode, "the mirror image" in done.stdout) == (1, True)


def test_only_mirror_images_are_alike_up_to_a_mirror_image():
    chiral, mirrored, meso = "C[C@H](O)[C@@H](O)C", "C[C@@H](O)[C@H](O)C", "C[C@H](O)[C@H](O)C"
    assert up_to_mirror_image(chiral) == up_to_mirror_image(mirrored) != up_to_mirror_image(meso)
