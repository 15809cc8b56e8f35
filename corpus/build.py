"""Rebuild the built-in sets from the published sources. Run it as `make corpus SOURCES=DIR`."""

import argparse
from pathlib import Path

import choose
from sources import gather

from rxneval.cli.ts.corpus import describe_report, print_result
from rxneval.ts.problems import SETS_FOLDER, write_corpus
from rxneval.ts.screen.batch import screen_all
from rxneval.workers.pool import WorkerPool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="holds baker/, birkholz/, textbook/ and bh9/")
    parser.add_argument("--cache", type=Path, default=Path("build/corpus"))
    parser.add_argument("--out", type=Path, default=SETS_FOLDER)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with WorkerPool(options.workers) as pool:
        found = gather(options.sources, options.cache, pool, choose.ALL_SCREENED_UP_TO_ATOMS)
        candidates = choose.to_screen(found)
        report = screen_all(candidates, options.cache, pool, print_result)
    print(describe_report(report, options.out))
    if unlabelled := [entry.id for entry in report.kept if not entry.label]:
        raise SystemExit(f"Add a mechanism to labels.csv for: {', '.join(unlabelled)}")
    sets = {
        "demo": choose.demo(report.kept),
        "core": choose.core(report.kept),
        "extended": report.kept,
    }
    for name, entries in sets.items():
        write_corpus(options.out / f"{name}.jsonl", entries)
        print(f"{name}: {len(entries)} reactions, {len({e.label for e in entries})} labels")


if __name__ == "__main__":
    main()
