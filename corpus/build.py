"""Rebuild the built-in sets from the published sources. Run it as `make corpus SOURCES=DIR`."""

import argparse
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

import choose
from pass_rates import with_pass_rates
from sources import gather

from rxneval.ts.problems import SETS_FOLDER, Problem, corpus_lines
from rxneval.ts.screen.batch import screen_all
from rxneval.ts.screen.generate import generate_reactions, parents_outside
from rxneval.ts.screen.lowest import with_lowest
from rxneval.workers.pool import WorkerPool


def screen_sources(sources: Path, cache: Path, pool: Executor) -> list[Problem]:
    candidates = gather(sources, cache, pool, choose.ALL_SCREENED_UP_TO_ATOMS)
    report = screen_all(choose.to_screen(candidates), cache, pool)
    print(f"Kept {len(report.kept)}, and lost {len(report.lost)}: {report.losses()}")
    unlabelled = [entry.id for entry in report.kept if not entry.label]
    if unlabelled:
        raise SystemExit(f"Add a mechanism to labels.csv for: {', '.join(unlabelled)}")
    return report.kept


def add_larger_variants(kept: Sequence[Problem], cache: Path, pool: Executor) -> list[Problem]:
    reports = (
        generate_reactions(parents, choose.SEED, count, cache, pool, kept, choose.GROWN_ATOMS)
        for parents, count in choose.to_grow(kept)
    )
    return [entry for report in reports for entry in report.kept]


def with_lowest_conformers(
    entries: Sequence[Problem], cache: Path, pool: Executor
) -> list[Problem]:
    kept = [entry for entry in with_lowest(entries, cache, pool) if entry.reference.stereo_reaction]
    print(f"Lost for their stereochemistry: {len(entries) - len(kept)}")
    return kept


def training_set(
    kept: Sequence[Problem], exams: Sequence[Problem], cache: Path, pool: Executor
) -> list[Problem]:
    parents, size = parents_outside(kept, exams), choose.TRAIN_SIZE
    report = generate_reactions(parents, choose.SEED, size, cache, pool, kept, choose.TRAIN_ATOMS)
    return with_pass_rates(report.kept, cache, pool)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="holds baker, birkholz, textbook, bh9 and mobh")
    parser.add_argument("--cache", type=Path, default=Path("build/corpus"))
    parser.add_argument("--out", type=Path, default=SETS_FOLDER)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    cache = options.cache
    with WorkerPool(options.workers) as pool:
        screened = screen_sources(options.sources, cache, pool)
        published = with_lowest_conformers(screened, cache, pool)
        added = with_lowest_conformers(add_larger_variants(published, cache, pool), cache, pool)
        extended = choose.extended(published)
        sets = {
            "demo": choose.demo(extended),
            "core": choose.core(extended),
            "extended": extended,
            "large": choose.large(published) + added,
        }
        sets["train"] = training_set(extended, sets["core"] + sets["large"], cache, pool)
    for name, entries in sets.items():
        (options.out / f"{name}.jsonl").write_text(corpus_lines(entries), encoding="utf-8")
        print(f"{name}: {len(entries)} reactions, {len({e.label for e in entries})} labels")


if __name__ == "__main__":
    main()
