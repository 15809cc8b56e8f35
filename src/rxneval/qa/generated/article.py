"""Everything that one generated article reports. Each fact is stated in one place only."""

from dataclasses import dataclass, replace
from random import Random

from rxneval.qa.generated.library import NamedReaction
from rxneval.qa.generated.mechanism import Intermediate, LabelledMechanism, plan_mechanism
from rxneval.qa.generated.optimisation import Entry, Optimisation, plan_optimisation
from rxneval.qa.generated.routes import Synthesis, plan_route
from rxneval.qa.generated.scope import Example, SubstrateScope, plan_grid, plan_markush
from rxneval.qa.generated.setup import Setup, plan_setup

PURIFICATIONS = ("flash chromatography", "preparative TLC", "preparative HPLC")
SCALES_MMOL = (0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class InventedArticle:
    table: Optimisation  # Table 1
    grid: SubstrateScope  # Scheme 1
    markush: SubstrateScope  # Table 2
    mechanism: LabelledMechanism  # Scheme 2
    route: Synthesis  # Scheme 3
    # Only the prose gives these.
    adopted: Entry
    scaled_up: tuple[Example, ...]  # from the grid
    slow: tuple[Example, ...]  # from the Markush table
    computed: tuple[Intermediate, ...]
    # Only the experimental section gives these.
    scale_mmol: float
    partner_equiv: float
    purification: dict[str, str]  # by compound label

    @property
    def setup(self) -> Setup:
        return self.grid.setup

    @property
    def examples(self) -> tuple[Example, ...]:
        return self.grid.rows + self.markush.rows


def plan_article(reaction: NamedReaction, rng: Random) -> InventedArticle:
    table = plan_optimisation(plan_setup(reaction, rng), rng, names_roles=True)
    # Half of the articles adopt the second-best entry, so the table alone does not say which.
    best, second, *_ = sorted(table.rows, key=lambda entry: -entry.yield_percent)
    improved = replace(second, ee_percent=best.ee_percent and best.ee_percent - rng.randint(1, 3))
    adopted = rng.choice((best, improved))
    setup = replace(table.setup, conditions=adopted.conditions)
    while True:  # the table's substrate is the first of the scope, and keeps its result there
        grid = plan_grid(setup, rng, 12)
        model, *others = grid.rows
        markush = plan_markush(setup, rng, 7, after=grid.rows)
        if model not in grid.para_series and model.excess == "ee" and len(markush.rows) > 5:
            break
    model = replace(model, yield_percent=adopted.yield_percent, ee_percent=adopted.ee_percent)
    entries = tuple(improved if entry is second else entry for entry in table.rows)
    mechanism = plan_mechanism(setup, rng)
    route = plan_route(rng, setup.numbers[-1] + 1)
    labels = [example.label for example in (*grid.rows, *markush.rows)] + list(route.labels[1:])
    chosen = rng.randrange(1, 2 ** len(mechanism.stages))
    return InventedArticle(
        table=replace(table, groups=model.groups, rows=entries),
        grid=replace(grid, rows=(model, *others)),
        markush=markush,
        mechanism=mechanism,
        route=route,
        adopted=adopted,
        scaled_up=tuple(sorted(rng.sample(others, 4), key=others.index)),
        slow=tuple(sorted(rng.sample(markush.rows, 4), key=markush.rows.index)),
        computed=tuple(stage for bit, stage in enumerate(mechanism.stages) if chosen >> bit & 1),
        scale_mmol=rng.choice(SCALES_MMOL),
        partner_equiv=rng.choice(reaction.partner_equiv),
        purification={label: rng.choice(PURIFICATIONS) for label in labels},
    )
