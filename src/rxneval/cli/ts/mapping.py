"""`rxneval ts map`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rxneval import defaults
from rxneval.cli.options import ChargeOption, JsonFlag

if TYPE_CHECKING:
    from rxneval.chem.mapping import AtomMap
    from rxneval.chem.reaction import Reaction

app = typer.Typer()


@app.command("map")
def map_atoms(
    reaction: Annotated[
        str, typer.Argument(metavar='"R>>P"', help="Reaction SMILES. Any map numbers are kept.")
    ],
    xyz: Annotated[
        Path | None, typer.Option(metavar="REACTANT.xyz", help="Number the atoms as in this file.")
    ] = None,
    alternatives: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many other maps to list after the best.")
    ] = defaults.ALTERNATIVE_MAPS,
    charge: ChargeOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the bonds that a reaction forms and breaks, the most plausible step first."""
    from rxneval.chem.formats.structure_files import read_structure
    from rxneval.chem.mapping import map_reaction
    from rxneval.chem.reaction import reaction_for

    reactant = read_structure(xyz) if xyz else None
    parsed = reaction_for(reaction, reactant, charge=charge)
    best, *others = map_reaction(parsed, reactant, limit=alternatives + 1)
    if as_json:
        print(json.dumps({**best.model_dump(), "alternatives": [m.model_dump() for m in others]}))
        return
    print(f"Atoms are numbered from 1, {f'as in {xyz}' if xyz else _smiles_numbering(parsed)}.")
    print(f"\nBest map (penalty {best.penalty:.1f})\n{_describe(best)}")
    print(f"  mapped SMILES  {best.mapped_smiles}")
    for rank, other in enumerate(others, 1):
        print(f"\nAlternative {rank} (penalty {other.penalty:.1f})\n{_describe(other)}")


def _smiles_numbering(reaction: "Reaction") -> str:
    from rxneval.chem.mapping.numbering import map_number_indices
    from rxneval.chem.reaction import parse_smiles

    order = "in the order of the reactant SMILES, then its implicit hydrogens"
    keeps_numbers = map_number_indices(parse_smiles(reaction.reactant_smiles))
    return f"by their map numbers, and the rest {order}" if keeps_numbers else order


def _describe(atom_map: "AtomMap") -> str:
    from rxneval.chem.reaction import parse_smiles

    atoms = parse_smiles(atom_map.mapped_smiles.split(">>")[0]).GetAtoms()
    symbols = {atom.GetAtomMapNum(): atom.GetSymbol() for atom in atoms}

    def name(first: int, second: int) -> str:
        return f"{symbols[first]}{first}–{symbols[second]}{second}"

    rows = {
        "formed": [name(*pair) for pair in atom_map.formed],
        "broken": [name(*pair) for pair in atom_map.broken],
        "order changes": [f"{name(a, b)} {x} to {y}" for a, b, x, y in atom_map.order_changes],
    }
    return "\n".join(f"  {title:<15}{', '.join(items) or 'none'}" for title, items in rows.items())
