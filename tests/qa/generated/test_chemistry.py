import re
from random import Random

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import rdCIPLabeler, rdDistGeom, rdMolTransforms

from rxneval.errors import InputError
from rxneval.qa.generated import fdqa, routes, sfqa
from rxneval.qa.generated.article import plan_article
from rxneval.qa.generated.bonds import bonds_to_mark, changed_and_kept
from rxneval.qa.generated.groups import Group, families
from rxneval.qa.generated.library import DATA, glossary, reactions, read_reaction
from rxneval.qa.generated.molecules import Species, build, mirror, notation
from rxneval.qa.generated.setup import plan_setup

PHENYL = "c1ccccc1"
SUZUKI = DATA / "reactions" / "suzuki.yaml"


def named(stem):
    return read_reaction(DATA / "reactions" / f"{stem}.yaml")


def filled(reaction, template, alkyl="C"):
    groups = {"aryl": PHENYL, "alkyl": alkyl}
    return Species(template, tuple((name, groups[kind]) for name, kind in reaction.groups.items()))


def descriptors(species):
    mol = build(species)
    rdCIPLabeler.AssignCIPLabels(mol)
    parts = (*mol.GetAtoms(), *mol.GetBonds())
    return "".join(part.GetProp("_CIPCode") for part in parts if part.HasProp("_CIPCode"))


def skeleton(mol):
    bare = Chem.RWMol()
    for atom in mol.GetAtoms():
        bare.AddAtom(Chem.Atom(atom.GetAtomicNum()))
    for bond in mol.GetBonds():
        bare.AddBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), Chem.BondType.SINGLE)
    return Chem.MolToSmiles(bare)


@pytest.mark.parametrize("reaction", reactions(), ids=lambda reaction: reaction.name)
def test_breaking_and_forming_the_marked_bonds_gives_the_product(reaction):
    reactants = [filled(reaction, template, "CCC") for template in reaction.reactants]
    product = filled(reaction, reaction.product, "CCC")
    target = build(product, keep_maps=True)
    flask, offsets = Chem.RWMol(), []
    for species in reactants:
        offsets.append(flask.GetNumAtoms())
        flask.InsertMol(build(species, keep_maps=True))
    for place, atoms in changed_and_kept(reactants, [product])[0]:
        flask.RemoveBond(*(offsets[place] + atom for atom in atoms))
    by_map = {atom.GetAtomMapNum(): atom.GetIdx() for atom in flask.GetAtoms()}
    for _, atoms in changed_and_kept([product], reactants)[0]:
        ends = [target.GetAtomWithIdx(atom) for atom in atoms]
        for atom in ends:
            if atom.GetAtomMapNum() not in by_map:  # only oxygen ever comes from a reagent
                by_map[atom.GetAtomMapNum()] = flask.AddAtom(Chem.Atom(8))
        flask.AddBond(*(by_map[atom.GetAtomMapNum()] for atom in ends), Chem.BondType.SINGLE)
    assert skeleton(target) in map(
        skeleton, Chem.GetMolFrags(flask, asMols=True, sanitizeFrags=False)
    )


@pytest.mark.parametrize("reaction", reactions(), ids=lambda reaction: reaction.name)
def test_each_reactant_enters_the_mechanism_once_and_the_product_leaves_once(reaction):
    entering = " ".join(f"{step.species} {step.adds}" for step in reaction.steps)
    assert sorted(re.findall(r"#\d", entering)) == ["#1", "#2"][: len(reaction.reactants)]
    assert sum("#P" in step.loses for step in reaction.steps) == bool(reaction.cycle)


@pytest.mark.parametrize(
    ("stem", "catalyst", "expected", "last_intermediate"),
    [
        ("noyori", "(S,S)-RuCl(TsDPEN)(p-cymene)", "S", 3),  # 1-phenylethanol
        ("cbs", "(S)-Me-CBS", "R", 3),  # 1-phenylethanol
        ("sharpless_dihydroxylation", "(DHQD)₂PHAL", "RR", 2),  # 1-phenylpropane-1,2-diol
        ("sharpless_epoxidation", "(+)-DET", "SS", 3),  # 3-phenylglycidol
        ("hayashi_miyaura", "(S)-BINAP", "S", None),  # 3-phenylcyclohexanone
        ("proline_aldol", "L-proline", "R", None),  # 4-hydroxy-4-phenylbutan-2-one
    ],
)
def test_each_catalyst_gives_the_known_enantiomer(stem, catalyst, expected, last_intermediate):
    reaction = named(stem)
    assert any(catalyst in reagent.choices for reagent in reaction.reagents.values())
    assert descriptors(filled(reaction, reaction.product)) == expected
    opposite = expected.translate(str.maketrans("RS", "SR"))
    assert descriptors(filled(reaction, mirror(reaction.product))) == opposite
    if last_intermediate:
        assert descriptors(filled(reaction, reaction.cycle[last_intermediate].species)) == expected


def test_the_proline_cycle_holds_l_proline_and_the_r_aldol():
    catalyst, *_, adduct = (step.species for step in named("proline_aldol").cycle)
    groups = ("X", "C(=O)O"), ("Ar", PHENYL)
    assert descriptors(Species(catalyst, groups)) == "S"
    assert descriptors(Species(adduct, groups)) == "SR"


def test_the_mitsunobu_reaction_inverts_only_in_its_last_step():
    reaction = named("mitsunobu")
    templates = reaction.reactants[1], reaction.pathway[-1].species, reaction.product
    alcohol, activated, ester = (descriptors(filled(reaction, t, "CC")) for t in templates)
    assert alcohol == activated != ester


@pytest.mark.parametrize("stem", ["heck", "cross_metathesis", "horner_wadsworth_emmons"])
def test_three_reactions_give_methyl_trans_cinnamate(stem):
    reaction = named(stem)
    assert notation(filled(reaction, reaction.product)) == Chem.CanonSmiles(f"COC(=O)/C=C/{PHENYL}")


def test_a_groups_name_gives_its_stereochemistry_wherever_it_is_attached():
    for group in (group for family in families("alkyl") for group in family):
        expected = re.match(r"\(([RSEZ])\)|", group.name)[1] or ""
        for template in ("O{R}", "c1ccccc1{R}", "C#C{R}", "CC(=O){R}"):
            assert descriptors(Species(template, (("R", group.smiles),))) == expected, group.name


def test_a_bond_that_mirrors_the_new_one_is_never_offered_as_unchanged():
    reaction = named("chan_lam")
    ether = [filled(reaction, reaction.product)]
    reactants = [filled(reaction, template) for template in reaction.reactants]
    oxygen = build(ether[0]).GetSubstructMatch(Chem.MolFromSmarts("O"))[0]
    for seed in range(5):
        formed, *others = bonds_to_mark(ether, reactants, Random(seed))
        assert oxygen in formed.atoms
        assert not any(oxygen in bond.atoms for bond in others)


def test_a_route_runs_its_steps_in_turn():
    steps = {step.name: step for step in routes.network().steps}
    names = ["ester reduction", "alcohol oxidation", "Horner–Wadsworth–Emmons olefination"]
    route = routes.Synthesis(("COC(=O)CCc1ccc(OC)cc1",), tuple(steps[n] for n in names), *[()] * 5)
    chains = ["CCC(=O)OC", "CCCO", "CCC=O", "CC/C=C/C(=O)OCC"]
    assert route.compounds() == [Chem.CanonSmiles(f"COc1ccc(cc1){chain}") for chain in chains]


def hands_in_space(smiles, atoms):
    """Build a molecule in 3D, and return the sign of the volume at a pattern's first atom."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    assert rdDistGeom.EmbedMolecule(mol, randomSeed=1) == 0
    points = mol.GetConformer().GetPositions()[
        list(mol.GetSubstructMatch(Chem.MolFromSmarts(atoms)))
    ]
    return np.sign(np.linalg.det(points[1:4] - points[0]))


def test_in_3d_the_mitsunobu_ester_has_its_oxygen_on_the_other_face():
    reaction = named("mitsunobu")
    alcohol, ester = (filled(reaction, t, "CC") for t in (reaction.reactants[1], reaction.product))
    centre = "[CH](O)([CH3])[CH2]"
    assert hands_in_space(notation(alcohol), centre) == -hands_in_space(notation(ester), centre)


@pytest.mark.parametrize(
    ("stem", "ring"),
    [("sharpless_dihydroxylation", "acetonide formation"), ("sharpless_epoxidation", None)],
)
def test_in_3d_an_e_alkene_is_oxidised_on_one_face(stem, ring):
    """Once the new oxygens are in a ring, the alkene's two groups must be trans."""
    smiles = notation(filled(named(stem), named(stem).product))
    steps = tuple(step for step in routes.network().onward_steps if step.name == ring)
    mol = Chem.AddHs(
        Chem.MolFromSmiles(routes.Synthesis((smiles,), steps, *[()] * 5).compounds()[-1])
    )
    rdDistGeom.EmbedMolecule(mol, randomSeed=1)
    atoms = mol.GetSubstructMatch(Chem.MolFromSmarts("c[CH][CH][CX4;!R]"))
    assert abs(rdMolTransforms.GetDihedralDeg(mol.GetConformer(), *atoms)) > 65


def test_no_step_of_a_route_touches_its_aryl_group_or_lacks_its_chinese():
    for seed in range(40):
        compounds = routes.plan_route(Random(seed), 1).compounds()
        mols = [Chem.MolFromSmiles(smiles) for smiles in compounds]
        assert len(set(compounds)) == 6
        assert len({len(Chem.FindMolChiralCenters(mol)) for mol in mols}) == 1
        assert all(mol.GetNumHeavyAtoms() > 20 for mol in mols)
    assert all(step.name in glossary() for step in routes.network().steps)


@pytest.mark.parametrize("reaction", reactions(), ids=lambda reaction: reaction.name)
def test_an_articles_route_starts_from_its_own_product_and_keeps_its_stereocentres(reaction):
    article = plan_article(reaction, Random(0))
    example = next(row for row in article.grid.rows if row.label == article.route.labels[0])
    compounds = article.route.compounds()
    assert compounds[0] == notation(article.setup.product(example.groups))
    assert len(set(filter(None, compounds))) == 4
    aryl = Chem.MolFromSmiles(example.groups[0].smiles)
    mols = [Chem.MolFromSmiles(smiles) for smiles in compounds]
    assert all(mol.HasSubstructMatch(aryl) for mol in mols)
    assert len({len(Chem.FindMolChiralCenters(mol)) for mol in mols}) == 1
    for step, before, after in zip(article.route.steps, compounds, compounds[1:], strict=False):
        site = Chem.MolFromSmarts(step.smarts.split(">>")[0])
        sites = Chem.MolFromSmiles(before).GetSubstructMatches(site)
        assert len(sites) == 1 or "B1" in step.smarts, (step.name, before, after)


@pytest.mark.parametrize(
    ("stem", "centre"),
    [
        ("sharpless_epoxidation", "[CH;r3]([O;r3])([CH;r3]c)[#6;!r3]"),
        ("sharpless_dihydroxylation", "[CH](c)(O)[CH]O"),
        ("proline_aldol", "[CH](c)(O)C"),
    ],
)
def test_in_3d_the_onward_steps_invert_nothing(stem, centre):
    reaction, rng = named(stem), Random(0)
    groups = (Group("", PHENYL), Group("", reaction.onward_group))
    route = routes.plan_onward(plan_setup(reaction, rng), groups, "3a", rng)
    assert len({hands_in_space(smiles, centre) for smiles in route.compounds()}) == 1


def test_a_new_reaction_needs_only_a_file(tmp_path):
    text = named("stille").model_dump_json().replace("SnBu₃", "SnMe₃").replace("Bu₃Sn", "Me₃Sn")
    (file := tmp_path / "新 反应.yaml").write_text(text, encoding="utf-8")
    reaction = read_reaction(file)
    assert reaction not in reactions()
    for kind, types in [
        ("grid", "FRCS"),
        ("markush", "FRCS"),
        ("table", "FRC"),
        ("mechanism", "FM"),
    ]:
        assert len(sfqa.plan_figure(0, kind, types, reaction, Random(0))) == len(types)
    assert fdqa.ask_about(plan_article(reaction, Random(0)), "route", [True] * 4, Random(0))


def test_a_file_saved_on_windows_is_the_same_reaction(tmp_path):
    (file := tmp_path / "a.yaml").write_bytes(
        b"\xef\xbb\xbf" + SUZUKI.read_bytes().replace(b"\n", b"\r\n")
    )
    assert read_reaction(file) == read_reaction(SUZUKI)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[Br:2]", "[Br:2](", "not a valid structure"),
        ("[50, 60, 70, 80]", "[50, 60]", "temperatures_c"),
        ("step: ligand exchange", "step: oxidative addition", "its own name"),
        ("step: ligand exchange", "step: metathesis", "chinese.yaml needs an entry"),
        ("amounts: [1, 2, 3]", "amounts: [1]", "two or more amounts"),
        ("groups: {", "groups: {{", "line 7"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(tmp_path, old, new, cause):
    (file := tmp_path / "bad.yaml").write_text(SUZUKI.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=f"(?s)bad.yaml.*{cause}"):
        read_reaction(file)
