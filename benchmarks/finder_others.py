"""How often the search for a first TS solves reactions that are not in `extended`.

They are the kinds that are hardest for it, and the BH9 reactions of up to 45 atoms that
`barrier_error.py` has shown to have a saddle.
"""

import json
from pathlib import Path

import typer

from rxneval import Reaction, parse_reaction
from rxneval.finder.attempts import follows_map
from rxneval.finder.first_ts import first_ts
from rxneval.finder.request import FindRequest, atom_maps_of
from rxneval.qc.engines import choose_engine
from rxneval.qc.protocol import PROTOCOLS
from rxneval.ts.problems import load_set
from rxneval.workers.pool import WorkerPool

MAX_ATOMS = 45
LIKELIEST, ANOTHER = "by the likeliest map", "by another map"
# Written from textbook chemistry, so some have no saddle at this level.
KINDS = {
    "abstraction": (
        "CF.[Cl]>>[CH3].FCl", "CCl.[H]>>[CH3].Cl", "CBr.[CH3]>>[CH3].CBr", "CO.[CH3]>>[CH2]O.C",
        "N.[CH3]>>[NH2].C", "CC.[O]O>>C[CH2].OO", "CF.[SiH3]>>[CH3].F[SiH3]", "C=O.[CH3]>>[CH]=O.C",
    ),
    "hydride transfer": (
        "C[O-].CC=O>>C=O.CC[O-]", "[O-]CO.C=O>>OC=O.C[O-]", "[O-]C=O.C=O>>O=C=O.C[O-]",
        "CN(C)C.C=[NH2+]>>C=[N+](C)C.CN", "[BH4-].O=C=O>>B.[O-]C=O", "O=CCCC[O-]>>[O-]CCCC=O",
        "CC(C)O.C=O>>CC(C)=O.CO", "OC=O.C=[NH2+]>>O=C=[OH+].CN",
    ),
    "four or more bonds": (
        "N=N.C=C>>N#N.CC", "O=CC=O>>[H][H].[C-]#[O+].[C-]#[O+]", "OC=O.O>>O=C=O.[H][H].O",
        "C1OCOCO1>>C=O.C=O.C=O", "C=O.O.O>>OCO.O", "CC(=O)Cl.N>>CC(N)=O.Cl",
        "C1=CCC=CC1.C=C>>c1ccccc1.CC", "C=C=O.O.O>>CC(=O)O.O",
    ),
}  # fmt: skip


def outcome_of(reaction: Reaction) -> str:
    request = FindRequest(reaction, choose_engine(), PROTOCOLS["fast"])
    result = first_ts(request)
    if not result.passed:
        return result.message
    return LIKELIEST if follows_map(request, atom_maps_of(request)[0], result) else ANOTHER


def main(bh9: Path = Path("build/error"), workers: int | None = None) -> None:
    groups = {kind: list(map(parse_reaction, texts)) for kind, texts in KINDS.items()}
    ids_in_extended = {entry.id for entry in load_set("extended")}
    for file in sorted(bh9.glob("bh9-*.json")):
        result = json.loads(file.read_text())
        if file.stem not in ids_in_extended and "barrier" in result:
            reaction = parse_reaction(result["reaction"], *result["state"])
            if len(reaction.reactant_graph.numbers) <= MAX_ATOMS:
                groups.setdefault("BH9", []).append(reaction)
    with WorkerPool(workers) as pool:
        for kind, reactions in groups.items():
            outcomes = list(pool.map(outcome_of, reactions))
            counts = ", ".join(f"{outcomes.count(name)} {name}" for name in (LIKELIEST, ANOTHER))
            print(f"{kind}: of {len(reactions)}, {counts}")
            for reaction, outcome in zip(reactions, outcomes, strict=True):
                if outcome != LIKELIEST:
                    print(f"- `{reaction.canonical_smiles}`: {outcome}", flush=True)


if __name__ == "__main__":
    typer.run(main)
