"""Questions about a mechanism. The figure never names its steps."""

from collections.abc import Collection
from random import Random

from rxneval.qa.generated.ask.options import Draft, Phrase, joined, say, term, with_others
from rxneval.qa.generated.mechanism import Intermediate, LabelledMechanism


def _arrow(stage: Intermediate) -> Phrase:
    return term(f"{stage.label} → {stage.next_label}")


def name_of_step(mechanism: LabelledMechanism, rng: Random) -> Draft:
    stages = rng.sample(mechanism.stages, 4)
    text = say(
        "Which step of the mechanism turns {} into {}?",
        "在图示机理中，由{}转化为{}的是哪一步？",
        stages[0].label,
        stages[0].next_label,
    )
    return Draft(text, [term(stage.step.step) for stage in stages])


def place_of_step(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:  # along a pathway, the order of the steps is common knowledge
        return None
    stages = rng.sample(mechanism.stages, 4)
    text = say(
        "Which step of the catalytic cycle is the {}?",
        "催化循环中的哪一步是“{}”？",
        stages[0].step.step,
    )
    return Draft(text, [_arrow(stage) for stage in stages])


def species_after_step(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:
        return None
    stages = rng.sample(mechanism.stages, 4)
    text = say(
        "Which species of the catalytic cycle is formed directly by the {}?",
        "催化循环中，“{}”这一步直接生成哪个物种？",
        stages[0].step.step,
    )
    return Draft(text, [say("species {}", "物种{}", stage.next_label) for stage in stages])


def step_of_compound(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:
        return None
    *reactants, product = mechanism.setup.numbers
    entering = ("In which step does compound {} enter the cycle?", "化合物{}在哪一步进入催化循环？")
    leaving = ("In which step is product {} released?", "产物{}在哪一步被释放出来？")
    events = [(stage, leaving, product) for stage in mechanism.stages if "#P" in stage.step.loses]
    events += [
        (stage, entering, number)
        for stage in mechanism.stages
        for place, number in enumerate(reactants, 1)
        if f"#{place}" in stage.step.adds
    ]
    stage, wording, number = rng.choice(events)
    stages = with_others(stage, mechanism.stages, rng)
    return Draft(say(*wording, number), [_arrow(stage) for stage in stages])


def order_of_steps(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    if not mechanism.is_cycle:
        return None
    starts = rng.sample(range(len(mechanism.stages)), 4)
    names = [stage.step.step for stage in mechanism.stages]
    text = say(
        "Starting from species {}, in what order do the steps of the cycle occur?",
        "从物种{}出发，催化循环依次经历哪些步骤？",
        mechanism.stages[starts[0]].label,
    )
    return Draft(text, [joined(names[i:] + names[:i], " → ", " → ") for i in starts])


def bond_broken(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    text = say(
        "Which of the lettered bonds in the starting materials is broken in the overall reaction?",
        "原料中用字母标出的化学键里，哪一根在总反应中发生断裂？",
    )
    return _bonds(text, mechanism.reactant_bonds)


def bond_formed(mechanism: LabelledMechanism, rng: Random) -> Draft | None:
    text = say(
        "Which of the lettered bonds in the product is newly formed in the reaction?",
        "产物中用字母标出的化学键里，哪一根是该反应新生成的？",
    )
    return _bonds(text, mechanism.product_bonds)


def _bonds(text: Phrase, letters: Collection[str]) -> Draft | None:
    return Draft(text, [say("bond {}", "键{}", letter) for letter in letters]) if letters else None
