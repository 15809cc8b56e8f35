"""Every candidate for the built-in sets, with its source and label."""

import csv
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path

from scans import guess_from_scan, read_gaussian_scan, read_own_steps, scan_of_step

from rxneval.ts.screen.candidates import Candidate, find_candidates

BH9_CLASSES = {
    "01": "radical rearrangement and addition",
    "02": "pericyclic",
    "03": "halogen-atom transfer",
    "04": "hydrogen-atom transfer",
    "05": "hydride transfer",
    "06": "boron and silicon chemistry",
    "07": "proton transfer",
    "08": "nucleophilic substitution",
    "09": "nucleophilic addition",
}
CITATIONS = {
    "baker": "Baker and Chan, J. Comput. Chem. 17, 888 (1996)",
    "birkholz": "Birkholz and Schlegel, J. Comput. Chem. 36, 1157 (2015)",
    "textbook": "S. Li et al., MDCD-NN, github.com/RA-zoL/MDCD-NN",
    "own": "Built for rxneval",
    "mobh": "Iron and Janes, J. Phys. Chem. A 123, 3761 (2019)",
    "bh9": "Prasad et al., J. Chem. Theory Comput. 18, 151 (2022)",
}
_MAX_SIMPLE_HEAVY_ATOMS = 7
_NAMES = {
    "baker": "Baker",
    "birkholz": "Birkholz",
    "textbook": "MDCD-NN",
    "own": "rxneval",
    "mobh": "MOBH35",
}
_LABELS = {"mobh": "organometallic step"}


def gather(sources: Path, cache: Path, executor: Executor, max_atoms: int) -> list[Candidate]:
    """Return the candidates in order of priority: of duplicate reactions, the first is kept.

    Scans of more than `max_atoms` are not run.
    """
    with Path(__file__).with_name("labels.csv").open(encoding="utf-8", newline="") as file:
        labels = {row["id"]: row["label"] for row in csv.DictReader(file)}
    candidates = [
        *_structures(sources, "baker", "simple"),
        *map(_with_subset_by_size, _structures(sources, "birkholz", "simple")),
        *_structures(sources, "textbook", "intermediate"),
        *_scanned(sources, cache, executor, max_atoms),
        *_structures(sources, "bh9", "complex"),
        *_structures(sources, "mobh", "complex"),
    ]
    return [
        replace(candidate, label=labels.get(candidate.id, candidate.label))
        for candidate in candidates
    ]


def _structures(sources: Path, folder: str, subset: str) -> list[Candidate]:
    candidates = []
    paths = sorted((sources / folder).glob("*.xyz")) if folder == "textbook" else [sources / folder]
    for candidate in find_candidates(paths):
        name = candidate.id.removesuffix("TS").removesuffix("ts").removesuffix("_")
        label = BH9_CLASSES[name[:2]] if folder == "bh9" else _LABELS.get(folder, "")
        candidates.append(
            replace(candidate, subset=subset, label=label, **_provenance(folder, name))
        )
    return candidates


def _with_subset_by_size(candidate: Candidate) -> Candidate:
    heavy = sum(number > 1 for number in candidate.structure.numbers)
    return replace(
        candidate, subset="simple" if heavy <= _MAX_SIMPLE_HEAVY_ATOMS else "intermediate"
    )


def _scanned(sources: Path, cache: Path, executor: Executor, max_atoms: int) -> list[Candidate]:
    scans = [
        (read_gaussian_scan(path), _provenance("textbook", path.stem))
        for path in sorted((sources / "textbook").glob("rxn_*.gjf"))
    ] + [
        (scan_of_step(step), _provenance("own", step["name"]) | {"label": step["label"]})
        for step in read_own_steps()
    ]
    scans = [(scan, fields) for scan, fields in scans if len(scan.start) <= max_atoms]
    cache.mkdir(parents=True, exist_ok=True)
    guesses = executor.map(partial(guess_from_scan, cache=cache), [scan for scan, _ in scans])
    return [
        Candidate(
            structure=guess,
            charge=scan.charge,
            multiplicity=scan.multiplicity,
            subset="intermediate",
            stated=scan.stated,
            **fields,
        )
        for (scan, fields), guess in zip(scans, guesses, strict=True)
    ]


def _provenance(source: str, name: str) -> dict[str, str]:
    return {
        "id": f"{source}-{name}",
        "source": f"{_NAMES.get(source, 'BH9')} {name}",
        "citation": CITATIONS[source],
    }
