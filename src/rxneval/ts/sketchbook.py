"""The structures that a player has built and named. It is made from the briefing alone."""

from rxneval.chem.editing.editor import Edit, apply_edits, editing_graph
from rxneval.chem.editing.measure import atom_indices, measure
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.verdict import Trace
from rxneval.ts.evidence import gather_evidence
from rxneval.ts.problems import Briefing
from rxneval.ts.tools import REACTANT as REACTANT
from rxneval.ts.tools import EditArguments, MeasureArguments
from rxneval.ts.wording import describe_build

MAX_NAME_CHARACTERS = 80
MAX_STRUCTURES = 500
MAX_EDITS_PER_STRUCTURE = 1000
# An edit counts as undone when later ones have moved its value by more than this.
_DRIFT = {"bond": 0.02, "angle": 2.0, "dihedral": 2.0}


class Sketchbook:
    """Each structure is kept as its edits of the reactant. A mistake changes nothing."""

    def __init__(self, briefing: Briefing, structures: dict[str, tuple[Edit, ...]]) -> None:
        self._briefing, self._structures = briefing, structures

    def edits_of(self, name: str) -> tuple[Edit, ...]:
        if name not in self._structures:
            known = ", ".join(map(repr, list(self._structures)[-20:]))
            raise InputError(f"There is no structure {name[:MAX_NAME_CHARACTERS]!r}. Use {known}.")
        return self._structures[name]

    def edit(self, arguments: EditArguments) -> str:
        name, edits = arguments.name, arguments.edits
        if name == REACTANT or not 0 < len(name) <= MAX_NAME_CHARACTERS:
            raise InputError(
                f"Name the result with 1 to {MAX_NAME_CHARACTERS} characters, and not {REACTANT!r}."
            )
        if len(self._structures.keys() | {name}) > MAX_STRUCTURES:
            raise InputError(f"There are already {MAX_STRUCTURES} structures. Reuse a name.")
        history = (*self.edits_of(arguments.start), *edits)
        if len(history) > MAX_EDITS_PER_STRUCTURE:
            raise InputError(f"A structure may take at most {MAX_EDITS_PER_STRUCTURE} edits.")
        built = apply_edits(self._structure(arguments.start), edits)
        self._structures[name] = history
        evidence = gather_evidence(self._briefing, built, Trace())
        lines = [f"Built {name!r}.", describe_build(evidence, built)]
        last_edits = {edit.atoms: edit for edit in edits}.values()
        if undone := [text for edit in last_edits if (text := _drift(edit, built))]:
            lines.append(f"Later edits changed these: {'; '.join(undone)}.")
        return "\n".join(lines)

    def measure(self, arguments: MeasureArguments) -> str:
        structure = self._structure(arguments.structure)
        against = None if arguments.structure == REACTANT else self._briefing.reactant
        return "\n".join(_answer(structure, atoms, against) for atoms in arguments.queries)

    def _structure(self, name: str) -> Structure:
        return apply_edits(self._briefing.reactant, self.edits_of(name))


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
