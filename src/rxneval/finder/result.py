"""What a search returns."""

from typing import Literal

from pydantic import BaseModel, Field, InstanceOf

from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.finder.attempts import Method
from rxneval.qc.verdict import Stage, Verdict


class Tried(BaseModel, frozen=True):
    method: Method
    stage: Stage | None
    message: str


class Energetics(BaseModel, frozen=True):
    forward_barrier_kcal_mol: float
    reverse_barrier_kcal_mol: float
    reaction_energy_kcal_mol: float


class Energies(BaseModel, frozen=True):
    """A value is None where the engine, or the SMILES's charges and spins, cannot give it."""

    endpoints: Energetics  # from the two ends of the IRC
    endpoints_with_zpe: Energetics | None = None
    separated: Energetics | None = None  # from the lowest conformer of each molecule
    separated_with_zpe: Energetics | None = None


class MeasuredSpecies(BaseModel, frozen=True):
    """A molecule or a complex, in the lowest conformer found."""

    smiles: str
    charge: int
    multiplicity: int
    energy_hartree: float
    zero_point_hartree: float | None
    free_energy_hartree: float | None
    symmetry_number: int
    xyz: str


class OtherSaddle(BaseModel, frozen=True):
    """Another proven TS of the returned one's stereoisomer."""

    energy_hartree: float
    above_kcal_mol: float
    ts_xyz: str
    endpoints: tuple[str, ...]


class Stereoisomer(OtherSaddle, frozen=True):
    """The lowest TS found for one stereoisomer and its mirror image, on the result's zero."""

    barrier_kcal_mol: float
    free_energy_barrier_kcal_mol: float | None


class SearchResult(Verdict, frozen=True):
    """The verdict on the lowest TS found. `gradient_calls` counts the whole search."""

    charge: int = 0
    multiplicity: int = 1
    level: str = ""
    solvent: str | None = None
    bonds_formed: tuple[str, ...] = ()  # such as "C1–H4", in the numbers of `ts_xyz`
    bonds_broken: tuple[str, ...] = ()
    zero: Literal["separated", "complex"] | None = None
    barrier_kcal_mol: float | None = None  # above the zero, without ZPE
    reaction_energy_kcal_mol: float | None = None
    free_energy_barrier_kcal_mol: float | None = None
    reaction_free_energy_kcal_mol: float | None = None
    temperature_kelvin: float | None = None
    notes: tuple[str, ...] = ()  # what must be known before a number is used
    stereoisomers: tuple[Stereoisomer, ...] = ()  # lowest first, so the returned one leads
    reactants: tuple[MeasuredSpecies, ...] = ()  # the zero
    products: tuple[MeasuredSpecies, ...] = ()
    attempts: int = 0
    energies: Energies | None = None
    other_conformers: tuple[OtherSaddle, ...] = ()
    tried: tuple[Tried, ...] = ()  # an attempt may validate several guesses
    unverified_xyz: str | None = None  # after a failure, the top of the best path
    guess: InstanceOf[Structure] | None = Field(default=None, exclude=True, repr=False)
    reaction: InstanceOf[Reaction] | None = Field(default=None, exclude=True, repr=False)

    @property
    def levels(self) -> list[tuple[str, float]]:
        """The energy diagram, as labels and kcal/mol from the zero."""
        if self.barrier_kcal_mol is None or self.energies is None:
            return []
        top, ends = self.barrier_kcal_mol, self.energies.endpoints
        levels = [
            ("reactants", 0.0),
            ("TS", top),
            ("products", self.reaction_energy_kcal_mol or 0.0),
        ]
        if len(self.products) > 1:
            levels.insert(2, ("product complex", top - ends.reverse_barrier_kcal_mol))
        if len(self.reactants) > 1:
            levels.insert(1, ("reactant complex", top - ends.forward_barrier_kcal_mol))
        return levels
