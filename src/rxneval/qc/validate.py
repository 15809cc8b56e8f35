"""The entry point that validates one guess."""

from collections import Counter
from concurrent.futures import Executor

from rxneval.chem.elements import formula
from rxneval.chem.ends import reaction_from_inputs
from rxneval.chem.reaction import Reaction, reaction_for
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.engines import DEFAULT_ENGINE, EngineChoice, choose_engine
from rxneval.qc.protocol import protocol_named
from rxneval.qc.verdict import Verdict


def validate_guess(
    guess: Structure,
    reaction: Reaction | str | None = None,
    protocol: str = "paper",
    executor: Executor | None = None,
    *,
    reactant: Structure | None = None,
    product: Structure | None = None,
    ignore_stereo: bool = False,
    solvent: str | None = None,
    engine: EngineChoice = DEFAULT_ENGINE,
) -> Verdict:
    """Optimise a guess to a saddle, and check by IRC that it is the reaction's.

    The geometries `reactant` and `product` can stand for the reaction. The ends must have its
    stereochemistry, unless `ignore_stereo`.
    `protocol` is "paper" or "fast". With an `executor` of processes, the Hessians and the two IRC
    branches are spread over it, and the verdict is the same. `solvent` names an ALPB solvent.
    `engine` is a name that `--engine` takes, an ASE calculator, or its factory.
    """
    if reaction and (reactant or product):
        raise InputError("Give the reaction or the geometries of its ends, not both.")
    reaction = reaction_for(
        reaction or reaction_from_inputs(None, reactant, product, *guess.state), guess
    )
    expected = reaction.reactant_graph.numbers
    if Counter(guess.numbers) != Counter(expected):
        raise InputError(
            f"The atoms do not match the reaction: the guess is {formula(guess.numbers)}, "
            f"and the reaction is {formula(expected)}."
        )
    chosen = choose_engine(solvent, engine, protocol)
    rule = {"stereochemistry": not ignore_stereo, "shows_stereochemistry": True}
    settings = protocol_named(protocol).model_copy(update=rule)
    return chosen.validate(guess, reaction, settings, chosen.usable_executor(executor))
