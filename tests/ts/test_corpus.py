import json
from collections import Counter

import numpy as np
import pytest

from rxneval import InputError, parse_xyz, validate_guess
from rxneval.chem.bonds.changes import changes_between_graphs
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.ts.problems import builtin_sets, check_consistency, load_set, stratified
from rxneval.ts.screen.batch import DistinctReactions

DEMO = load_set("demo")
# The lowest conformer of a screened saddle need not keep the screen's margins, and these do not.
SOFTER = {"textbook-radical_066", "bh9-04_62"}
FLATTER = {"generated-f89fa64d5223", "generated-0dd8db9557f5"}


@pytest.mark.parametrize("name", builtin_sets())
def test_every_shipped_record_is_consistent(name):
    distinct = DistinctReactions()
    for entry in load_set(name):
        task, reference = entry.briefing, entry.reference
        check_consistency(entry)
        assert distinct.add(entry.id, task.target) is None
        assert task.reaction == task.target.canonical_smiles
        ends = parse_xyz(task.reactant_xyz), parse_xyz(reference.product_xyz)
        for factor in () if task.graphs[0].metal_contacts() else (1.15, 1.35):
            changes = changes_between_graphs(*(graph_of_structure(end, factor) for end in ends))
            assert (changes.formed, changes.broken) == (task.formed, task.broken)
        assert parse_xyz(reference.ts_xyz).numbers == ends[0].numbers
        assert reference.imaginary_cm1 < (-60 if entry.id in SOFTER else -100)
        height_kcal_mol = reference.barrier_kcal_mol - max(0, reference.reaction_energy_kcal_mol)
        assert height_kcal_mol >= (0.07 if entry.id in FLATTER else 0.1)
        assert bool(reference.stereo_reaction) == (name != "train")
        assert all([entry.label, entry.source, entry.citation])


def test_demo_starts_simple_and_goes_on_to_at_least_five_classes_of_bh9():
    assert [entry.subset for entry in DEMO] == ["simple"] * 5 + ["complex"] * 9
    assert len({entry.label for entry in DEMO[5:]}) >= 5
    assert all(entry.source.startswith("BH9") for entry in DEMO[5:])


def test_core_has_the_papers_shape_and_lies_within_extended():
    core, extended = load_set("core"), load_set("extended")
    subsets = Counter(entry.subset for entry in core)
    assert subsets == {"simple": 19, "intermediate": 40, "complex": 19}
    middle = [entry for entry in core if entry.subset == "intermediate"]
    states = Counter((entry.briefing.charge, entry.briefing.multiplicity) for entry in middle)
    assert states == {(0, 1): 20, (0, 2): 20}
    assert len({entry.label for entry in middle}) >= 17
    assert len(extended) >= 200
    assert {*core, *DEMO} <= set(extended)


def test_large_covers_every_class_and_labels_its_metals():
    large = load_set("large")
    assert len(large) >= 80
    assert min(entry.atoms for entry in large) > 35
    metals = {entry.label for entry in large if entry.briefing.graphs[0].metal_contacts()}
    assert metals == {"organometallic step"}
    assert len({entry.label for entry in large} - metals) == 9


SMALL = [entry for entry in load_set("extended") if entry.atoms <= 15]
# The noise below adds more strain than a lower barrier is sure to outlast.
SAMPLE = [entry for entry in SMALL[::10] if entry.reference.barrier_kcal_mol > 1]


@pytest.mark.parametrize("entry", SAMPLE, ids=lambda entry: entry.id)
def test_a_perturbed_reference_still_passes(entry):
    saddle = parse_xyz(entry.reference.ts_xyz)
    noise = np.random.default_rng(0).normal(scale=0.03, size=(len(saddle), 3))
    verdict = validate_guess(
        saddle.moved_to(saddle.coordinates_angstrom + noise), entry.briefing.target
    )
    assert verdict.passed
    assert verdict.energy_hartree == pytest.approx(entry.reference.ts_energy_hartree, abs=2e-4)


def test_every_prefix_of_the_order_holds_the_subsets_in_proportion():
    sizes = {"simple": 19, "intermediate": 40, "complex": 19}
    entries = [
        DEMO[0].model_copy(update={"id": f"{subset}{i}", "subset": subset, "label": str(i % 5)})
        for subset, size in sizes.items()
        for i in range(size)
    ]
    order = stratified(entries)
    assert order == stratified(entries[::-1])
    for limit in range(1, 79):
        counts = Counter(entry.subset for entry in order[:limit])
        assert all(abs(counts[name] - limit * size / 78) <= 1 for name, size in sizes.items())


def test_a_corpus_saved_on_windows_reads_the_same(tmp_path):
    lines = [entry.model_dump_json() for entry in DEMO]
    (tmp_path / "c.jsonl").write_bytes(("\r\n".join(lines) + "\r\n\r\n").encode("utf-8-sig"))
    assert load_set(tmp_path / "c.jsonl") == stratified(DEMO)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "line 2: corpus format 2 is newer"),
        ({"subset": "hard"}, "line 2: subset"),
        ({"id": DEMO[0].id}, "line 2: the id .* is used twice"),
        ({"task": DEMO[1].briefing.model_dump() | {"formed": [], "broken": []}}, "do not lead to"),
        ({"task": DEMO[1].briefing.model_dump() | {"formed": [[1, 99]]}}, "names an atom"),
    ],
)
def test_a_wrong_edit_is_named(tmp_path, change, cause):
    lines = DEMO[0].model_dump_json(), json.dumps(DEMO[1].model_dump() | change)
    (tmp_path / "c.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match=cause):
        load_set(tmp_path / "c.jsonl")
