"""Planning single-figure questions. Nothing is drawn here."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

from rxneval.qa.generated import library
from rxneval.qa.generated.ask import panel, products, reactions, results
from rxneval.qa.generated.ask.options import Draft, Phrase
from rxneval.qa.generated.library import NamedReaction
from rxneval.qa.generated.mechanism import LabelledMechanism, plan_mechanism
from rxneval.qa.generated.optimisation import Optimisation, plan_optimisation
from rxneval.qa.generated.panels.schemes import Panel, built_in_schemes, panel_of
from rxneval.qa.generated.routes import Synthesis, plan_route
from rxneval.qa.generated.scope import SubstrateScope, plan_grid, plan_markush
from rxneval.qa.generated.setup import plan_setup
from rxneval.qa.sets.questions import OPTION_LETTERS, SFQA_TYPES

FigureContent = Optimisation | SubstrateScope | LabelledMechanism | Synthesis | Panel
FigureTemplate = Callable[[Any, Random], Draft | None]

# Fact, Roles, Mechanism, Comparison, Global and Structure, in the paper's order.
TYPES = dict(zip("FRMCGS", SFQA_TYPES, strict=True))

# Twenty figures and the types of their five questions. The paper's shares per hundred are
# 37.2, 16.5, 19.4, 14.2, 3.9 and 8.8; these give 37, 17, 19, 14, 4 and 9.
_BLOCK = (
    ("panel", "FRRMS"), ("mechanism", "MMMMF"), ("table", "FFRRC"), ("route", "GGFFS"),
    ("grid", "FFRCS"), ("mechanism", "MMMFF"), ("headed table", "FFFCC"), ("markush", "FFRCS"),
    ("table", "FFRRC"), ("mechanism", "MMMFF"), ("panel", "RRCSS"), ("table", "FFRRC"),
    ("route", "GGFFS"), ("grid", "FFCCS"), ("mechanism", "MMMMF"), ("headed table", "FFFCC"),
    ("panel", "FRRMS"), ("table", "FFRRC"), ("mechanism", "MMMFF"), ("markush", "FFFRC"),
)  # fmt: skip

_ARROW_FACTS = (reactions.temperature_and_time, reactions.amounts_of_named_reagents)
# With one set of conditions in the figure, naming a reagent as an option would give it away.
_ARROW_ROLES = (reactions.roles_of_coloured_reagents,)
_ROW_FACTS = (results.yield_of_row, results.ee_of_row, results.row_with_yield)
_ROW_COMPARISONS = (results.extreme_yield, results.extreme_ee, results.order_of_yields)
_TABLE: dict[str, Sequence[FigureTemplate]] = {
    "F": (*_ROW_FACTS, reactions.condition_of_entry, reactions.entry_with_condition),
    "R": (reactions.reagent_in_entry, reactions.role_that_differs),
    "C": (*_ROW_COMPARISONS, reactions.effect_of_change),
}
TEMPLATES: dict[str, dict[str, Sequence[FigureTemplate]]] = {
    "table": _TABLE,
    "headed table": _TABLE | {"F": (*_TABLE["F"], reactions.reaction_time)},
    "grid": {
        "F": (*_ROW_FACTS, *_ARROW_FACTS, products.yield_by_substituent),
        "R": _ARROW_ROLES,
        "C": (*_ROW_COMPARISONS, *[products.substituent_effect] * 3),
        "S": (products.smiles_of_product,),
    },
    "markush": {
        "F": (*_ROW_FACTS, *_ARROW_FACTS, products.groups_of_product, reactions.reaction_name),
        "R": _ARROW_ROLES,
        "C": (products.best_groups, results.extreme_ee, results.order_of_yields),
        "S": (products.smiles_from_table, products.esmiles_of_general_product),
    },
    "mechanism": {
        "F": (*_ARROW_FACTS, reactions.reaction_name),
        "M": (
            reactions.name_of_step,
            reactions.place_of_step,
            reactions.species_after_step,
            reactions.step_of_compound,
            reactions.order_of_steps,
            reactions.bond_broken,
            reactions.bond_formed,
        ),
    },
    "panel": {
        "F": (panel.yield_of_product, panel.product_with_yield, panel.condition_for_product),
        "R": (panel.reagent_for_product,),
        "M": (panel.new_bond,),
        "C": (panel.product_with_extreme_yield, panel.group_gained_or_lost),
        "S": (panel.smiles_in_panel,),
    },
    "route": {
        "F": (reactions.yield_of_step, reactions.step_with_yield),
        "G": (
            reactions.starting_material,
            reactions.undrawn_intermediate,
            reactions.order_of_transformations,
            reactions.overall_yield,
        ),
        "S": (reactions.smiles_of_compound,),
    },
}
_MAX_TRIES = 40


@dataclass(frozen=True, eq=False)
class PlannedFigure:
    index: int
    kind: str
    number: int  # as in "Scheme 2"
    content: FigureContent


@dataclass(frozen=True)
class FigureQuestion:
    figure: PlannedFigure
    question_type: str
    template: str
    text: Phrase
    options: tuple[Phrase, ...]
    key: str


def plan_questions(
    seed: int,
    count: int,
    is_legible: Callable[[FigureContent], bool] = lambda _: True,
    question_type: str | None = None,
) -> list[FigureQuestion]:
    """Return a seed's first `count` questions. For any count, the types are near their shares.

    A figure is replaced if it has too little to ask about, or fails `is_legible`. With a
    `question_type`, only questions of that type are returned.
    """
    order = [
        (figure, slot)
        for figure, slot in _order_in_block()
        if question_type in (None, TYPES[_BLOCK[figure][1][slot]])
    ]
    by_figure: dict[int, list[FigureQuestion]] = {}
    planned = []
    for position in range(count):
        block, place = divmod(position, len(order))
        figure, slot = order[place]
        index = block * len(_BLOCK) + figure
        if index not in by_figure:
            rng = Random(f"sfqa {seed} {index}")
            kind, types = _BLOCK[figure]
            while True:
                questions = plan_figure(index, kind, types, rng.choice(library.reactions()), rng)
                if questions and is_legible(questions[0].figure.content):
                    break
            by_figure[index] = questions
        planned.append(by_figure[index][slot])
    return planned


@cache
def _order_in_block() -> list[tuple[int, int]]:
    """Return the (figure, slot) of each of the block's 100 questions, with types spread evenly."""
    slots = [
        (letter, figure, slot)
        for figure, (_, types) in enumerate(_BLOCK)
        for slot, letter in enumerate(types)
    ]
    totals = Counter(letter for letter, _, _ in slots)
    seen: Counter[str] = Counter()
    spread = []
    for letter, figure, slot in slots:
        spread.append(((seen[letter] + 0.25) / totals[letter], figure, slot))
        seen[letter] += 1
    return [(figure, slot) for _, figure, slot in sorted(spread)]


def plan_figure(
    index: int, kind: str, types: str, reaction: NamedReaction, rng: Random
) -> list[FigureQuestion]:
    """Invent one figure and a question of each of `types` about it, or else return none."""
    figure = PlannedFigure(
        index, kind, rng.randint(1, 4), _plan_content(kind, types, reaction, rng)
    )
    planned: list[FigureQuestion] = []
    facts: set[Hashable] = set()
    for letter in types:
        question = ask(figure, letter, planned, rng, facts)
        if question is None:
            return []
        planned.append(question)
    return planned


def ask(
    figure: PlannedFigure,
    letter: str,
    earlier: Sequence[FigureQuestion],
    rng: Random,
    facts: set[Hashable],
    tries: int = _MAX_TRIES,
) -> FigureQuestion | None:
    """Return a new question of one type. What it asks for is added to `facts`."""
    templates = TEMPLATES[figure.kind][letter]
    used_names = {question.template for question in earlier}
    unused = [template for template in templates if template.__name__ not in used_names]
    for template in (*rng.sample(unused, len(unused)), *rng.choices(templates, k=tries)):
        draft = template(figure.content, rng)
        if (
            draft
            and draft.about not in facts
            and all(draft.text != question.text for question in earlier)
        ):
            if draft.about is not None:
                facts.add(draft.about)
            order = rng.sample(range(4), 4)
            options = tuple(draft.options[place] for place in order)
            key = OPTION_LETTERS[order.index(0)]
            return FigureQuestion(
                figure, TYPES[letter], template.__name__, draft.text, options, key
            )
    return None


def _plan_content(kind: str, types: str, reaction: NamedReaction, rng: Random) -> FigureContent:
    setup = plan_setup(reaction, rng, may_colour=kind in ("grid", "markush") and "R" in types)
    match kind:
        case "grid":
            return plan_grid(setup, rng, rng.randint(3, 5))
        case "markush":
            return plan_markush(setup, rng, rng.randint(6, 8))
        case "mechanism":
            return plan_mechanism(setup, rng, rng.randint(3, 30))
        case "route":
            return plan_route(rng, rng.randint(1, 30))
        case "panel":
            title = f"The {reaction.name} under four sets of conditions"
            return panel_of(title, built_in_schemes(setup, rng), rng, letters="M" in types)
    return plan_optimisation(setup, rng, names_roles=kind == "headed table")
