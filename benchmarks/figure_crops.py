"""How many captions `qa figures` finds, how clean its crops are, and how fast it is.

    python benchmarks/figure_crops.py FOLDER [FIRST_SEED LAST_SEED]

FOLDER holds articles and a figures.json that lists each one's pages and labels. The seeds choose
the typeset articles of the tests, whose crops can be checked by their colours.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from typeset_articles import faults, random_article

from rxneval.authoring.figures.crops import crop_figures
from rxneval.qa.sets.pages import render_pages


def published(folder: Path, scratch: Path) -> None:
    print("article | pages | listed | found | false | CPU s | times rendering it at 144 dpi")
    for name, expected in json.loads((folder / "figures.json").read_text("utf-8")).items():
        start = time.process_time()
        found = {(figure.page, figure.label) for figure in crop_figures(folder / name, scratch)}
        cropped = time.process_time()
        pages = len(render_pages(folder / name, 144))
        ratio = (cropped - start) / (time.process_time() - cropped)
        wanted = {(figure["page"], figure["label"]) for figure in expected}
        counts = pages, len(wanted), len(found & wanted), len(found - wanted)
        print(name, *counts, f"{cropped - start:.1f}", f"{ratio:.1f}", sep=" | ")


def typeset(seeds: range, scratch: Path) -> None:
    total = faulty = 0
    for seed in seeds:
        article = random_article(seed)
        problems = faults(article, article.save(scratch / "typeset.pdf"), scratch)
        total += len(article.labels)
        faulty += len({" ".join(fault.split()[-2:]) for fault in problems})
        if problems:
            print(f"seed {seed}: {', '.join(problems)}")
    print(f"typeset: {total - faulty} of {total} figures found, whole and clean")


if __name__ == "__main__":
    first, last = map(int, sys.argv[2:] or (100, 129))
    with TemporaryDirectory() as temporary:
        published(Path(sys.argv[1]), Path(temporary))
        typeset(range(first, last + 1), Path(temporary))
