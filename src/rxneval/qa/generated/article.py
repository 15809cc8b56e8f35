"""The facts of one generated article. The article states each of them in only one place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from rdkit.Chem import Descriptors

from rxneval.qa.generated.library import NamedReaction
from rxneval.qa.generated.mechanism import Intermediate, LabelledMechanism, plan_mechanism
from rxneval.qa.generated.molecules import build
from rxneval.qa.generated.optimisation import Entry, Optimisation, plan_optimisation
from rxneval.qa.generated.routes import Synthesis, onward_groups, plan_onward
from rxneval.qa.generated.scope import Example, SubstrateScope, plan_grid, plan_markush
from rxneval.qa.generated.setup import Setup, plan_setup

PURIFICATIONS = ("flash chromatography", "preparative TLC", "preparative HPLC")
SCALES_MMOL = (0.2, 0.3, 0.4, 0.5)
_ELABORATE_EXAMPLES = 6
_MAX_EE_GAP_PERCENT = 4  # between the two best entries, so that either could be adopted


@dataclass(frozen=True)
class InventedArticle:
    """The invented results that a generated article reports."""

    table: Optimisation  # Table 1
    grid: SubstrateScope  # Scheme 1
    markush: SubstrateScope  # Table 2
    mechanism: LabelledMechanism  # Scheme 2
    route: Synthesis  # Scheme 3
    # Only the prose gives these.
    adopted: Entry
    rejected: Entry  # the other of the two best
    scaled_up: tuple[Example, ...]  # from the grid
    crystallised: tuple[Example, ...]  # from the solids of the grid
    slow: tuple[Example, ...]  # from the Markush table
    computed: tuple[Intermediate, ...]
    # Only the experimental section gives these.
    scale_mmol: float
    partner_equiv: float
    purification: dict[str, str]  # by compound label
    solids: tuple[Example, ...]  # the other products are oils

    @property
    def setup(self) -> Setup:
        return self.grid.setup

    @property
    def examples(self) -> tuple[Example, ...]:
        return self.grid.rows + self.markush.rows

    def mass_mg(self, example: Example) -> float:
        molar_mass = Descriptors.MolWt(build(self.setup.product(example.groups)))
        return round(self.scale_mmol * example.yield_percent / 100 * molar_mass, 1)


def plan_article(reaction: NamedReaction, rng: Random) -> InventedArticle:
    """Invent an article about a named reaction."""
    while True:
        table = plan_optimisation(plan_setup(reaction, rng), rng, names_roles=True)
        best, second, *_ = sorted(table.rows, key=lambda entry: -entry.yield_percent)
        if (second.ee_percent or 0) >= (best.ee_percent or 0) - _MAX_EE_GAP_PERCENT:
            break
    # Half of the articles adopt the second-best entry, so the table alone does not say which.
    adopted, rejected = rng.sample((best, second), 2)
    setup = replace(table.setup, conditions=adopted.conditions)
    grid = plan_grid(setup, rng, _ELABORATE_EXAMPLES, last=onward_groups(reaction, rng))
    # The table's substrate is the first of the scope, and keeps its result there.
    model, *others = grid.rows
    model = replace(model, yield_percent=adopted.yield_percent, ee_percent=adopted.ee_percent)
    grid = replace(grid, rows=(model, *others))
    markush = plan_markush(setup, rng, 7, after=grid.rows)
    mechanism = plan_mechanism(setup, rng)
    route = plan_onward(setup, others[-1].groups, others[-1].label, rng)
    examples = *grid.rows, *markush.rows
    scaled_up = _sample_in_order(grid.elaborate, 4, rng)
    solids = _sample_in_order(grid.elaborate, 5, rng)
    purification = {
        label: rng.choice(PURIFICATIONS)
        for label in (*(example.label for example in examples), *route.labels[1:])
    }
    computed_bits = rng.randrange(1, 2 ** len(mechanism.stages))  # any subset but the empty one
    return InventedArticle(
        table=replace(table, groups=model.groups),
        grid=grid,
        markush=markush,
        mechanism=mechanism,
        route=route,
        adopted=adopted,
        rejected=rejected,
        scaled_up=scaled_up,
        crystallised=_sample_in_order(solids, 4, rng),
        slow=_sample_in_order(markush.rows, 4, rng),
        computed=tuple(
            stage for bit, stage in enumerate(mechanism.stages) if computed_bits & (1 << bit)
        ),
        scale_mmol=rng.choice(SCALES_MMOL),
        partner_equiv=rng.choice(reaction.partner_equiv),
        # Preparative TLC and HPLC do not suit a gram scale.
        purification=purification | {example.label: PURIFICATIONS[0] for example in scaled_up},
        solids=solids + _sample_in_order([model, *markush.rows], 3, rng),
    )


def _sample_in_order(examples: Sequence[Example], count: int, rng: Random) -> tuple[Example, ...]:
    return tuple(sorted(rng.sample(examples, count), key=examples.index))
