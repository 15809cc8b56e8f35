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
    """Optimise a guess to a saddle point, and check by IRC that it belongs to the reaction.

    Args:
        guess: The guessed transition state.
        reaction: A `Reaction`, or a reaction SMILES. Give this, or `reactant` and `product`.
        protocol: "paper" or "fast".
        executor: A pool of processes for the two IRC branches and any finite-difference Hessians.
            It changes the speed, never the verdict.
        reactant: The reactant's geometry, in any atom order.
        product: The product's geometry, in any atom order.
        ignore_stereo: Accept any stereoisomer at the ends of the IRC.
        solvent: The name of an ALPB solvent. The default is the gas phase.
        engine: A name that `--engine` takes, an ASE calculator, or a function that returns one.

    Returns:
        The verdict. A guess that fails gives `passed=False`, and raises nothing.

    Raises:
        InputError: The reaction is invalid, its atoms or charge differ from the guess's, or the
            protocol, solvent or engine is unknown or cannot be used.
        UnfinishedError: The engine failed for a reason other than the geometry.
    """
    if reaction and (reactant or product):
        raise InputError("Give the reaction or the geometries of its ends, not both.")
    if not reaction:
        reaction = reaction_from_inputs(None, reactant, product, *guess.state)
    reaction = reaction_for(reaction, guess)
    expected = reaction.reactant_graph.numbers
    if Counter(guess.numbers) != Counter(expected):
        raise InputError(
            f"The atoms do not match the reaction: the guess is {formula(guess.numbers)}, "
            f"and the reaction is {formula(expected)}."
        )
    chosen_engine = choose_engine(solvent, engine, protocol)
    stereo_settings = {"stereochemistry": not ignore_stereo, "shows_stereochemistry": True}
    settings = protocol_named(protocol).model_copy(update=stereo_settings)
    return chosen_engine.validate(
        guess, reaction, settings, chosen_engine.usable_executor(executor)
    )
