"""The chemistry that questions are made from. All of it is in the files under `data/`."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, Field, ValidationError, model_validator

from rxneval.errors import InputError
from rxneval.qa.generated.molecules import Species, template_size
from rxneval.support.files import read_text

DATA = Path(__file__).with_name("data")
_MAX_BYTES = 1_000_000


class DataEntry(BaseModel, frozen=True, extra="forbid"):
    pass


class Reagent(DataEntry, frozen=True):
    """The reagents that can fill one role. Any of them must work with any choice for the others."""

    choices: Annotated[tuple[str, ...], Field(min_length=1)]
    enantiomers: tuple[str, ...] = ()  # these give the mirror image of the equation's product
    amounts: tuple[float, ...] = ()
    unit: Literal["equiv", "mol%"] = "equiv"


class MechanismStep(DataEntry, frozen=True):
    """A species and the step that consumes it. #1, #2 and #P are the reactants and the product."""

    species: str
    step: str
    adds: str = ""
    loses: str = ""


FourOrMore = Annotated[tuple[float, ...], Field(min_length=4)]


class NamedReaction(DataEntry, frozen=True):
    """One file of `data/reactions`: a reaction with its reagents, conditions and mechanism."""

    name: str
    substrates: str
    products: str
    background: str
    equation: str  # see `molecules`; both ends of each bond that changes carry a map number
    groups: dict[str, Literal["aryl", "alkyl"]]
    avoid: tuple[str, ...] = ()
    partner_equiv: tuple[float, ...] = (1.2, 1.3, 1.5)
    reagents: dict[str, Reagent]
    temperatures_c: FourOrMore
    times_h: FourOrMore
    procedure: str = ""
    cycle: tuple[MechanismStep, ...] = ()
    pathway: tuple[MechanismStep, ...] = ()  # its last step gives the product
    note: str = ""
    onward: tuple[str, str, str]  # steps of `routes.yaml` that an article applies to one product
    onward_group: str = "CC"  # that product's second group

    @model_validator(mode="after")
    def _can_be_asked_about(self) -> Self:
        names = [step.step for step in self.steps]
        rules = {
            "the equation needs one or two reactants, '>>' and a product": (
                self.equation.count(">>") == 1 and len(self.reactants) <= 2
            ),
            "groups needs one or two entries, the first of them aryl": (
                list(self.groups.values())[:1] == ["aryl"] and len(self.groups) <= 2
            ),
            "give either a cycle or a pathway": bool(self.cycle) != bool(self.pathway),
            "the mechanism needs four to six steps, each with its own name": (
                4 <= len(set(names)) == len(names) <= 6
            ),
            "reagents needs a solvent and one other role, each with four or more choices": (
                "solvent" in self.open_roles and len(self.open_roles) > 1
            ),
            "enantiomers needs one entry for each of choices": all(
                len(reagent.enantiomers) in (0, len(reagent.choices))
                for reagent in self.reagents.values()
            ),
        }
        rules["each reagent needs two or more amounts, or none"] = all(
            len(set(reagent.amounts)) != 1 for reagent in self.reagents.values()
        )
        terms = (self.name, *self.reagents, *names)
        rules |= {f"chinese.yaml needs an entry for {term!r}": term in glossary() for term in terms}
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        species = (step.species for step in self.steps if not step.species.startswith("#"))
        for template in (*self.reactants, self.product, *species):
            template_size(Species(template))  # raises unless it is a valid structure
        return self

    @property
    def reactants(self) -> list[str]:
        return self.equation.split(">>")[0].split(".")

    @property
    def product(self) -> str:
        return self.equation.split(">>")[1]

    @property
    def steps(self) -> tuple[MechanismStep, ...]:
        return self.cycle or self.pathway

    @property
    def open_roles(self) -> list[str]:
        """The roles with enough choices to fill a question's four options."""
        return [role for role, reagent in self.reagents.items() if len(reagent.choices) >= 4]

    @property
    def is_chiral(self) -> bool:
        return "@" in self.product

    @property
    def is_enantioselective(self) -> bool:
        return any(reagent.enantiomers for reagent in self.reagents.values())


def read_yaml(path: Path) -> Any:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        return yaml.load(read_text(path, _MAX_BYTES), loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error


def read_reaction(path: Path) -> NamedReaction:
    """Read one reaction's file. Raises `InputError` with its first fault."""
    try:
        return NamedReaction.model_validate(read_yaml(path))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{path}: {place}{first['msg'].removeprefix('Value error, ')}.") from error


@cache
def reactions() -> tuple[NamedReaction, ...]:
    """Return the built-in named reactions."""
    return tuple(map(read_reaction, sorted((DATA / "reactions").glob("*.yaml"))))


@cache
def glossary() -> dict[str, str]:
    """Return the Chinese for each English term."""
    return read_yaml(DATA / "chinese.yaml")
