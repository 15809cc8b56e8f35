import pytest

from rxneval import Edit, apply_edits, measure, parse_xyz
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.ts.evidence import gather_evidence, reword_mismatch
from rxneval.ts.problems import load_set
from rxneval.ts.wording import describe_build

ENTRIES = {entry.id: entry for entry in load_set("extended")}


def mismatch(task, *ends):
    trace = Trace(ends=tuple(Frame(end, 0.0) for end in ends))
    verdict = Verdict(passed=False, stage="endpoint_matching", message="", trace=trace)
    return reword_mismatch(task, verdict).message


def test_a_mismatch_names_the_bonds_of_the_task_and_what_happened_instead():
    task = ENTRIES["bh9-07_6"].briefing
    reactant = parse_xyz(task.reactant_xyz)
    [(donor, proton)], [(acceptor, _)] = task.broken, task.formed
    points = reactant.coordinates_angstrom.copy()
    points[proton - 1] = 50
    lost = reactant.moved_to(points)
    assert graph_of_structure(lost).neighbours[proton - 1] == ()
    name = reactant.label
    wanted, broken = (f"{name(atom - 1)}–{name(proton - 1)}" for atom in (acceptor, donor))
    for ends in (reactant, lost), (lost, reactant):
        assert mismatch(task, *ends) == (
            f"The IRC joins other molecules: one end is the reactant; the other lacks {wanted}, "
            f"unlike the product. From the first to the second, it breaks {broken}."
        )
    assert f"each end lacks {broken}, unlike the reactant" in mismatch(task, lost, lost)


def report(task, *edits):
    built = apply_edits(parse_xyz(task.reactant_xyz), edits)
    return built, describe_build(gather_evidence(task, built, Trace()), built)


def test_the_report_names_every_bond_that_an_edit_moved_much():
    named = 0
    for task in (entry.briefing for entry in ENTRIES.values() if entry.briefing.formed):
        reactant = parse_xyz(task.reactant_xyz)
        built, text = report(task, Edit(kind="bond", atoms=task.formed[0], value=2, move="atom"))
        changes = abs(built.distances_angstrom() - reactant.distances_angstrom())
        for first, second in graph_of_structure(reactant).bonds - task.changes.broken_bonds:
            is_named = f" {built.label(first)}-{built.label(second)} " in text
            assert is_named == (changes[first, second] > 0.1)
            named += is_named
    assert named > 100


@pytest.mark.parametrize("name", ["bh9-07_6", "bh9-06_3"])
def test_the_report_gives_the_angle_of_a_transfer_or_an_attack(name):
    task = ENTRIES[name].briefing
    built, text = report(task)
    giving_way = task.broken or [
        change[:2] for change in task.order_changes if change[2] > change[3]
    ]
    [formed] = map(set, task.formed)
    old = next(set(pair) for pair in giving_way if formed & set(pair))
    angle = measure(built, [*formed - old, *formed & old, *old - formed])
    assert f"Angles: {'-'.join(angle.labels)} {angle.value:.0f}°." in text
    assert "(order)" not in text


def test_an_identity_reaction_keeps_the_sides_of_the_task_apart():
    task = ENTRIES["birkholz-04_cpht"].briefing
    reactant = parse_xyz(task.reactant_xyz)
    points = reactant.coordinates_angstrom.copy()
    [(carbon, hydrogen)] = task.formed
    points[hydrogen - 1] = 50
    message = mismatch(task, reactant.moved_to(points), reactant)
    lack = f"one end lacks C{carbon}–H{hydrogen}, unlike the product"
    assert f"{lack}; the other is the reactant" in message
