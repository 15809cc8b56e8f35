"""Time `rxneval qa generate`, and check what it wrote.

    python benchmarks/generation_speed.py [--count N] [sfqa] [fdqa]

Times are CPU seconds of the whole command. They are also given as a multiple of the time that RDKit
takes, in the same run, to lay out and draw one drug-sized molecule.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pypdfium2
from rdkit import Chem
from rdkit.Chem import Draw

from rxneval.qa.sets.loader import load_set

IMATINIB = "Cc1ccc(NC(=O)c2ccc(CN3CCN(C)CC3)cc2)cc1Nc1nccc(-c2cccnc2)n1"


def seconds_per_drawing(repeats=50):
    start = time.process_time()
    for _ in range(repeats):
        Draw.MolToImage(Chem.MolFromSmiles(IMATINIB))
    return (time.process_time() - start) / repeats


def measure(task, count, out):
    command = [Path(sys.executable).with_name("rxneval"), "qa", "generate", task, "--seed", "0"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, "--count", str(count), "--out", out], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    megabytes = sum(file.stat().st_size for file in out.rglob("*")) / 1e6
    print(
        f"{task}: {count} questions in {seconds:.1f} CPU s, or "
        f"{seconds / count / seconds_per_drawing():.1f} drawings each; {megabytes:.0f} MB written; "
        f"peak memory so far {after.ru_maxrss / 1e3:.0f} MB"
    )
    questions = load_set(out, task).in_language("en")
    distinct = {(q.source.doi, q.text, frozenset(q.choices)) for q in questions}
    print(
        f"  distinct: {len(distinct)}; types: {dict(Counter(q.question_type for q in questions))}"
    )
    pages = Counter(len(pypdfium2.PdfDocument(file)) for file in out.rglob("*.pdf"))
    if pages:
        print(f"  articles by their pages: {dict(sorted(pages.items()))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["sfqa", "fdqa"])
    parser.add_argument("--count", type=int, default=1525)
    arguments = parser.parse_args()
    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as folder:
            measure(task, arguments.count, Path(folder))


if __name__ == "__main__":
    main()
