"""Run folders with chosen outcomes, written through the real record types. Nothing is computed."""

import io
from itertools import cycle

from PIL import Image

from rxneval.models.usage import Usage
from rxneval.qa.exam import QaExam
from rxneval.qa.records import QaRecord
from rxneval.qc.verdict import Verdict
from rxneval.runs.records import DataInfo, Invocation, Item, RunInfo
from rxneval.ts.exam import TsExam
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Assessment, BranchDecision, Diagnosis, Guess, Round, TsRecord
from rxneval.ts.records import terminal_stage as stage_of_last_round

MISMATCH, SEARCH, ENDS = "endpoint_matching", "ts_optimization", "endpoint_optimization"
HCN = Briefing(
    reaction="C#N>>[C-]#[NH+]",
    charge=0,
    multiplicity=1,
    reactant_xyz="3\n\nC 0 0 0\nN 1.15 0 0\nH -1.06 0 0\n",
    formed=((2, 3),),
    broken=((1, 3),),
    order_changes=(),
)
FDQA_OPTIONS = "\nA. <image>\nB. Water\nC. Oxolane\nD. Hexane"
START = Invocation(platform="Linux", packages={"rxneval": "0.1.0"}, options={"set": "generated"})


def write_run(folder, records, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    defaults = {"exam_version": 1, "model": f"lab/{folder.name}", "invocations": (START,)}
    info = RunInfo(**defaults | {"hashes": {"data": "d" * 64, "prompts": "e" * 64}} | fields)
    (folder / "run.json").write_text(info.model_dump_json(), encoding="utf-8")
    lines = "".join(record.model_dump_json() + "\n" for record in records)
    (folder / "results.jsonl").write_text(lines, encoding="utf-8")
    return folder


def round_of(number, stages, decisions=(), text="A 1,2-shift."):
    """A stage of None is a pass."""
    guesses = [
        Guess(
            number=place,
            branch=1,
            hypothesis=text,
            progress="middle",
            edits=(),
            assessment=Assessment(
                verdict=Verdict(passed=stage is None, stage=stage, message="So.")
            ),
        )
        for place, stage in enumerate(stages, 1)
    ]
    branches = [BranchDecision(branch=n, decision=d, reason="") for n, d in enumerate(decisions, 1)]
    diagnosis = Diagnosis(diagnosis=text, acceptance="reject", branches=branches)
    return Round(
        number=number, guesses=guesses, judged=True, diagnosis=diagnosis if decisions else None
    )


def episode(ending):
    """Return a record's fields, from its rounds, the round that solves it, or its failure."""
    if ending is None:
        return {"outcome": "not_scored", "reason": "api_error", "message": "Down.", "rounds": []}
    if isinstance(ending, int):
        ending = [round_of(n, [None if n == ending else MISMATCH]) for n in range(1, ending + 1)]
    elif isinstance(ending, str):
        ending = [round_of(number, [ending]) for number in (1, 2, 3)]
    if ending[-1].passed:
        solved = {"solved_round": len(ending), "same_bond_changes": True}
        return {"outcome": "correct", "rounds": ending, **solved}
    return {"outcome": "wrong", "rounds": ending, "terminal_stage": stage_of_last_round(ending)}


def search(stage):
    """Return the fields of the finder's record. A stage of None is a pass."""
    found = {"attempts": 1, "judgement": round_of(1, [stage]).guesses[0].assessment}
    return {"outcome": "wrong" if stage else "correct", "rounds": [], "search": found}


def ts_run(folder, endings, subsets=("simple",), repeats=1, settings=None, **fields):
    """`endings` has one entry for each evaluation: a dict of fields, or what `episode` takes."""
    places = zip(range(len(endings) // repeats), cycle(subsets), strict=False)
    items = [Item(id=f"r{n}", cluster=f"r{n}", groups={"subset": subset}) for n, subset in places]
    records = []
    for place, ending in enumerate(endings):
        item, repeat = items[place // repeats], place % repeats + 1
        own = {"id": f"{item.id}#{repeat}", "item": item.id, "repeat": repeat, **item.groups}
        own |= {"label": "shift", "task": HCN}
        records.append(TsRecord(**own | (ending if isinstance(ending, dict) else episode(ending))))
    settings = TsExam().stored() | (settings or {})
    return write_run(
        folder, records, task="ts", items=items, repeats=repeats, settings=settings, **fields
    )


def qa_run(folder, answers, task="sfqa", kind="generated", types=("Fact Extraction",), **fields):
    """`answers` has a text for each language, with a letter for each question; A is right.

    "-" is not scored. A `reply` replaces each wrong one's, and `price` is each question's cost.
    """
    reply, price = fields.pop("reply", None), fields.pop("price", None)
    calls = fields.pop("tool_calls", ())
    (folder / "figures").mkdir(parents=True)
    picture = io.BytesIO()
    Image.new("RGB", (60, 40), "teal").save(picture, "PNG")
    (folder / "figures" / "one.png").write_bytes(picture.getvalue())
    items, records = [], []
    for language, letters in answers.items():
        for row, letter in enumerate(letters):
            groups = {"language": language, "question_type": types[row % len(types)]}
            items.append(Item(id=f"{language}-{row}", cluster=str(row // 5), groups=groups))
            question = f"Which solvent does entry {row} of the scheme use?"
            record = QaRecord(
                id=f"{items[-1].id}#1",
                item=items[-1].id,
                repeat=1,
                outcome={"A": "correct", "-": "not_scored"}.get(letter, "wrong"),
                usage={"model": Usage(replies=1, total_tokens=10, cost_usd=price)},
                cluster=items[-1].cluster,
                question=question if task == "sfqa" else question + FDQA_OPTIONS,
                choices=("Toluene", "Water", "Oxolane", "Hexane") if task == "sfqa" else (),
                images=("figures/one.png",),
                key="A",
                reply=reply if reply and letter != "A" else letter,
                answer=letter,
                read_by="rules",
                tool_calls=calls,
                **groups,
            )
            records.append(record)
    size = fields.pop("size", max(map(len, answers.values())))
    settings = QaExam().model_dump() | fields.pop("settings", {})
    data = DataInfo(kind=kind, size=size)
    return write_run(
        folder, records, task=task, items=items, settings=settings, data=data, **fields
    )
