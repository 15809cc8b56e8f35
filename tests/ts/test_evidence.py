from rxneval import parse_xyz
from rxneval.chem.graph import graph_of_structure
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.ts.corpus import load_set
from rxneval.ts.evidence import in_task_terms

ENTRIES = {entry.id: entry for entry in load_set("extended")}


def mismatch(task, *ends):
    trace = Trace(ends=tuple(Frame(end, 0.0) for end in ends))
    verdict = Verdict(passed=False, stage="endpoint_matching", message="", trace=trace)
    return in_task_terms(task, verdict).message


def test_a_mismatch_names_the_bonds_of_the_task_and_what_happened_instead():
    task = ENTRIES["bh9-07_6"].task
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
