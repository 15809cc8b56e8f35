"""The generator's tools: edit, measure, submit and end_round. They need no Inspect."""

from pydantic import BaseModel, Field

from rxneval.chem.editor import Edit, editing_graph
from rxneval.chem.measure import atom_indices, measure
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.verdict import Trace
from rxneval.runs.tools import Tool
from rxneval.ts.baselines.proposal import Progress
from rxneval.ts.episode import REACTANT, Episode
from rxneval.ts.evidence import gather_evidence
from rxneval.ts.settings import GUESSES_PER_ROUND
from rxneval.ts.wording import describe_build

MAX_EDITS_PER_CALL = 100
MAX_QUERIES_PER_CALL = 100
MAX_HYPOTHESIS_CHARACTERS = 4000
# An edit counts as undone when later ones have moved its value by more than this.
_DRIFT = {"bond": 0.02, "angle": 2.0, "dihedral": 2.0}


class EditArguments(BaseModel, extra="forbid"):
    name: str = Field(description="A name for the result. An existing name is replaced.")
    start: str = Field(REACTANT, description=f'"{REACTANT}", or a structure that you have built.')
    edits: list[Edit] = Field(
        max_length=MAX_EDITS_PER_CALL,
        description="Applied in order. A bond takes 2 atoms, an angle 3 and a dihedral 4. The "
        "value is the new one, in ångström or degrees. The last atom moves, with its fragment, "
        "alone, or with its flap of a ring.",
    )


class MeasureArguments(BaseModel, extra="forbid"):
    structure: str = Field(REACTANT, description=f'"{REACTANT}", or a structure that you built.')
    queries: list[list[int]] = Field(
        min_length=1,
        max_length=MAX_QUERIES_PER_CALL,
        description="Lists of atom numbers: 1 atom for its bonds in the reactant, 2 for a "
        "distance, 3 for an angle, 4 for a dihedral.",
    )


class Submission(BaseModel, extra="forbid"):
    structure: str = Field(description="The name of a structure that you have built.")
    progress: Progress = Field(description="How far along the reaction it is.")


class SubmitArguments(BaseModel, extra="forbid"):
    hypothesis: str = Field(
        min_length=1,
        max_length=MAX_HYPOTHESIS_CHARACTERS,
        description="The mechanism and the arrangement that these guesses test.",
    )
    guesses: list[Submission] = Field(min_length=1, description="Early, middle and late.")


class EndRoundArguments(BaseModel):
    reason: str = Field("", description="Why you leave guesses unused.")


TOOL_SPECIFICATIONS: dict[str, tuple[str, type[BaseModel]]] = {
    "edit": (
        "Apply edits to a structure and keep the result under a name. Reports the reacting "
        "distances and angles, new short contacts, and other bonds that moved. If one edit fails, "
        "none is kept.",
        EditArguments,
    ),
    "measure": (
        "Measure distances, angles and dihedrals, each with its change from the reactant.",
        MeasureArguments,
    ),
    "submit": (
        "Submit the guesses of one hypothesis. This cannot be undone. The round ends, and is "
        f"validated, when it has {GUESSES_PER_ROUND} guesses.",
        SubmitArguments,
    ),
    "end_round": (
        f"End the round with fewer than {GUESSES_PER_ROUND} guesses. The rest are lost.",
        EndRoundArguments,
    ),
}


class Workbench:
    """The tools, acting on one episode. Each returns the text that the model reads."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self.tools = [
            Tool(name, description, arguments, getattr(self, name))
            for name, (description, arguments) in TOOL_SPECIFICATIONS.items()
        ]

    def edit(self, arguments: EditArguments) -> str:
        built = self._episode.build(arguments.name, arguments.start, arguments.edits)
        evidence = gather_evidence(self._episode.task, built, Trace())
        lines = [f"Built {arguments.name!r}.", describe_build(evidence, built)]
        last_edits = {edit.atoms: edit for edit in arguments.edits}.values()
        if undone := [text for edit in last_edits if (text := _drift(edit, built))]:
            lines.append(f"Later edits changed these: {'; '.join(undone)}.")
        return "\n".join(lines)

    def measure(self, arguments: MeasureArguments) -> str:
        structure = self._episode.structure(arguments.structure)
        against = None if arguments.structure == REACTANT else self._episode.reactant
        return "\n".join(_answer(structure, atoms, against) for atoms in arguments.queries)

    def submit(self, arguments: SubmitArguments) -> str:
        edits = [self._episode.edits_of(each.structure) for each in arguments.guesses]
        self._episode.check_room(len(edits))
        guesses = [
            self._episode.submit(arguments.hypothesis, each.progress, own, each.structure)
            for each, own in zip(arguments.guesses, edits, strict=True)
        ]
        left = GUESSES_PER_ROUND - guesses[-1].number
        return f"Submitted as branch {guesses[0].branch}. Guesses left in this round: {left}."

    def end_round(self, arguments: EndRoundArguments) -> str:
        self._episode.close_round()
        return "The round has ended."


def _answer(structure: Structure, atoms: list[int], against: Structure | None) -> str:
    """Answer one query. A bad one must not cost the others their answers."""
    try:
        if len(atoms) == 1:
            [index] = atom_indices(structure, atoms)
            around = map(structure.label, editing_graph(structure).neighbours[index])
            return f"{structure.label(index)} is bonded to: {', '.join(around) or 'nothing'}"
        alone = measure(structure, atoms)
    except InputError as error:
        return f"{str(atoms)[:60]}: {error}"
    try:
        return measure(structure, atoms, against).describe()
    except InputError:
        return f"{alone.describe()} (undefined in the reactant)"


def _drift(edit: Edit, built: Structure) -> str | None:
    try:
        now = measure(built, edit.atoms)
    except InputError:
        return None
    miss = abs(now.value - edit.value)
    if edit.kind == "dihedral":
        miss = min(miss % 360, -miss % 360)
    return f"{now.describe()}, not {edit.value:g}" if miss > _DRIFT[edit.kind] else None
