"""ORCA and Gaussian inputs that refine a transition state with DFT."""

from dataclasses import dataclass

from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.structure import Structure
from rxneval.errors import InputError


@dataclass(frozen=True)
class DftMethods:
    """Each program's keywords for the method, the basis and any solvent."""

    orca: str
    gaussian: str

    def __post_init__(self) -> None:
        for line in self.orca, self.gaussian:
            if not (line.strip() and line.isprintable()):
                raise InputError(f"A method must be one line of keywords, not {line[:80]!r}.")


def orca_input(saddle: Structure, charge: int, multiplicity: int, method: str) -> str:
    return (
        f"! {method.lstrip('! ')} OptTS Freq\n%geom Calc_Hess true end\n"
        f"* xyz {charge} {multiplicity}\n{_atom_lines(saddle)}*\n"
    )


def gaussian_input(saddle: Structure, charge: int, multiplicity: int, method: str) -> str:
    """Gaussian needs each of these blank lines, the last one too."""
    return (
        f"%chk=ts.chk\n#P {method} Opt=(TS,CalcFC,NoEigenTest) Freq\n\n"
        f"Transition state from rxneval\n\n{charge} {multiplicity}\n{_atom_lines(saddle)}\n"
    )


def _atom_lines(structure: Structure) -> str:
    return format_xyz(structure).split("\n", 2)[2]
