"""What a search returns."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, InstanceOf

from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.finder.attempts import Method
from rxneval.qc.verdict import Stage, Verdict

Bias = Literal["hill", "held_protons"]


class Tried(BaseModel, frozen=True):
    """How one guess was made, and the validator's stage and message for it."""

    method: Method
    stage: Stage | None
    message: str


class Energetics(BaseModel, frozen=True):
    forward_barrier_kcal_mol: float
    reverse_barrier_kcal_mol: float
    reaction_energy_kcal_mol: float


class Energies(BaseModel, frozen=True):
    """A value is None where the engine, or the SMILES's charges and spins, cannot give it."""

    endpoints: Energetics | None = None  # from the two ends of the IRC, which are never refined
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
    isotopes: tuple[int, ...] = ()  # if any atom is labelled, each one's mass number or 0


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
    isotopes: tuple[int, ...] = ()


class ProfilePoint(BaseModel, frozen=True):
    """A minimum or a TS of a route, on the zero of its first reactants."""

    name: str  # such as "intermediate 1" or "TS 2"
    smiles: str  # empty for a TS
    energy_kcal_mol: float
    free_energy_kcal_mol: float | None


class Level(NamedTuple):
    """One line of an energy diagram."""

    name: str
    kcal_mol: float


class SearchResult(Verdict, frozen=True):
    """The verdict on the lowest TS found. `gradient_calls` counts the whole search.

    For a route of several `steps`, the barriers are the overall ones, and the TS is that of the
    limiting step.
    """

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
    notes: tuple[str, ...] = ()  # warnings to read before a number is used
    stereoisomers: tuple[Stereoisomer, ...] = ()  # lowest first, so the returned one leads
    reactants: tuple[MeasuredSpecies, ...] = ()  # their energy is the zero
    products: tuple[MeasuredSpecies, ...] = ()
    attempts: int = 0
    energies: Energies | None = None
    other_conformers: tuple[OtherSaddle, ...] = ()
    tried: tuple[Tried, ...] = ()  # an attempt may validate several guesses
    unverified_xyz: str | None = None  # after a failure, the top of the best path
    transition_state: MeasuredSpecies | None = None  # the lowest TS, with its thermal terms
    geometry_level: str | None = None  # after a refinement, the level of the geometries
    # What was added to the search's surface for its IRC to join the two sides. Only if refined.
    bias: Bias | None = None
    has_no_barrier: bool = False  # only for a step of `stepwise`: it has a path, but no TS
    unrefined: "SearchResult | None" = None  # the same result at the search's own level
    steps: tuple["SearchResult", ...] = ()
    profile: tuple[ProfilePoint, ...] = ()
    limiting_step: int | None = None  # counted from 1
    stepwise: "SearchResult | None" = None  # a route through an intermediate that the search met
    guess: InstanceOf[Structure] | None = Field(default=None, exclude=True, repr=False)
    reaction: InstanceOf[Reaction] | None = Field(default=None, exclude=True, repr=False)

    @property
    def has_anions(self) -> bool:
        return (
            min([self.charge, *(species.charge for species in self.reactants + self.products)]) < 0
        )

    def levels(self, free: bool = False) -> list[Level]:
        """Return the levels of the energy diagram, or of the free energy one. It may be empty."""
        if self.steps:
            points = [
                (point.name, point.free_energy_kcal_mol if free else point.energy_kcal_mol)
                for point in self.profile
            ]
        else:
            points = self._points_of_step(free)
        levels = [Level(name, value) for name, value in points if value is not None]
        return levels if len(levels) == len(points) else []

    def _points_of_step(self, free: bool) -> list[tuple[str, float | None]]:
        start = "reactant complex" if self.zero == "complex" else "reactant"
        barrier = self.free_energy_barrier_kcal_mol if free else self.barrier_kcal_mol
        reaction_energy = (
            self.reaction_free_energy_kcal_mol if free else self.reaction_energy_kcal_mol
        )
        points = [
            ("separated reactants" if len(self.reactants) > 1 else start, 0.0),
            ("TS", barrier),
            ("products", reaction_energy),
        ]
        ends = self.energies.endpoints if self.energies else None
        if ends and barrier is not None and not free:
            if len(self.products) > 1:
                points.insert(2, ("product complex", barrier - ends.reverse_barrier_kcal_mol))
            if len(self.reactants) > 1:
                points.insert(1, ("reactant complex", barrier - ends.forward_barrier_kcal_mol))
        return points
