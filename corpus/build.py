"""Rebuild the built-in sets from the published sources. Run it as `make corpus SOURCES=DIR`."""

import argparse
from pathlib import Path

import choose
from sources import gather

from rxneval.ts.problems import SETS_FOLDER, corpus_lines
from rxneval.ts.screen.batch import screen_all
from rxneval.ts.screen.lowest import with_lowest
from rxneval.workers.pool import WorkerPool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="holds baker, birkholz, textbook, bh9 and mobh")
    parser.add_argument("--cache", type=Path, default=Path("build/corpus"))
    parser.add_argument("--out", type=Path, default=SETS_FOLDER)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with WorkerPool(options.workers) as pool:
        found = gather(options.sources, options.cache, pool, choose.ALL_SCREENED_UP_TO_ATOMS)
        report = screen_all(choose.to_screen(found), options.cache, pool)
        print(f"Kept {len(report.kept)}, and lost {len(report.lost)}: {report.losses()}")
        if unlabelled := [entry.id for entry in report.kept if not entry.label]:
            raise SystemExit(f"Add a mechanism to labels.csv for: {', '.join(unlabelled)}")
        searched = with_lowest(report.kept, options.cache, pool)
    kept = [entry for entry in searched if entry.reference.stereo_reaction]
    print(f"Lost for their stereochemistry: {len(searched) - len(kept)}")
    extended = choose.extended(kept)
    sets = {
        "demo": choose.demo(extended),
        "core": choose.core(extended),
        "extended": extended,
        "large": choose.large(kept),
    }
    for name, entries in sets.items():
        (options.out / f"{name}.jsonl").write_text(corpus_lines(entries), encoding="utf-8")
        print(f"{name}: {len(entries)} reactions, {len({e.label for e in entries})} labels")


if __name__ == "__main__":
    main()
