from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from rxneval import parse_xyz, read_xyz, validate_guess
from rxneval.chem.bonds.graph import find_isomorphism, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.lewis import lewis_structure
from rxneval.chem.editing.substitution import substituted_molecule, substituted_structure
from rxneval.chem.reaction import canonical_smiles, parse_smiles
from rxneval.ts.problems import check_consistency, load_set
from rxneval.ts.screen.batch import DistinctReactions
from rxneval.ts.screen.generate import generate_reactions, parents_outside
from rxneval.ts.screen.variants import ATOMS, GROUPS, draw_variants

EXTENDED = load_set("extended")


def test_each_group_gives_the_same_bonds_as_a_molecule_and_as_a_geometry(data):
    ethane = read_xyz(data / "ethane_eclipsed.xyz")
    hydrogen = graph_of_structure(ethane).neighbours[0][-1]
    for group in GROUPS:
        molecule = substituted_molecule(lewis_structure(ethane, 0, 1), hydrogen, group)
        assert canonical_smiles(molecule) == canonical_smiles(parse_smiles(f"CC{group}"))
        built = substituted_structure(ethane, 0, hydrogen, group)
        assert graph_of_structure(built) == graph_of_molecule(molecule)


def test_a_seed_repeats_and_most_draws_are_new():
    parents = [entry for entry in EXTENDED if entry.atoms <= 14]
    first, again, other = (list(islice(draw_variants(parents, s), 100)) for s in (1, 1, 2))
    assert [v.id for v in first] == [v.id for v in again] != [v.id for v in other]
    known = DistinctReactions(parents)
    assert sum(known.add(v.id, v.reaction) is None for v in first) > 80
    assert max(len(v.reaction.reactant_graph.numbers) for v in first) in ATOMS


def test_a_larger_count_extends_a_smaller_one_with_sound_new_reactions(tmp_path):
    parents = [entry for entry in EXTENDED if entry.id in ("baker-24_h2cnh", "baker-02_hcch")]
    with ThreadPoolExecutor(1) as executor:
        one, two = (generate_reactions(parents, 0, n, tmp_path, executor).kept for n in (1, 2))
    assert two[:1] == one
    for entry in two:
        check_consistency(entry)
        graph = entry.briefing.target.reactant_graph
        assert not any(find_isomorphism(graph, p.briefing.target.reactant_graph) for p in parents)
        assert validate_guess(
            parse_xyz(entry.reference.ts_xyz), entry.briefing.target, "fast"
        ).passed


def test_the_training_set_shares_no_reaction_with_the_exam():
    train, core = load_set("train"), load_set("core")
    assert len(train) >= 1000
    assert not {e.source for e in train} & {f"Generated from {e.source}" for e in core}
    known = DistinctReactions([*EXTENDED, *load_set("large")])
    assert not any(known.add(entry.id, entry.briefing.target) for entry in train)
    assert sum(e.pass_rates.baseline for e in train) > 3 * sum(e.pass_rates.random for e in train)


def test_avoiding_a_generated_set_avoids_its_parents():
    [child] = load_set("train")[:1]
    [parent] = set(EXTENDED) - set(parents_outside(EXTENDED, [child]))
    assert child.source == f"Generated from {parent.source}"
