"""Build and open the report of 7 models on 78 reactions, with 18 guesses in every episode.

    python benchmarks/report_size.py [--models N] [--folder DIR]

The runs are generated. Their molecules have 4 to 24 heavy atoms, and their coordinates, edits and
texts are random, so that they compress no better than real ones. Needs Chromium and Playwright.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright
from rdkit import Chem
from rdkit.Chem import rdDistGeom

from rxneval.chem.editing.editor import Edit
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.structure import Structure
from rxneval.models.usage import Usage
from rxneval.qc.export import write_structures
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.ts.evidence import gather_evidence
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Assessment

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from generated_runs import ENDS, MISMATCH, SEARCH, episode, round_of, ts_run

SUBSETS = ["simple"] * 19 + ["intermediate"] * 40 + ["complex"] * 19
GROUPS = ["C", "CF", "CO", "C#N", "C(C)C", "C1CC1", "c1ccccc1", "c1ccncc1", "C1CCCC1", "C(C)(C)C"]
GROUPS += ["C1CCCCC1", "c1ccc2ccccc2c1", "C1CC2CCC1C2"]
EDITS_PER_GUESS = 12
WORDS = (Path(__file__).parent.parent / "docs" / "tsbench.md").read_text("utf-8").split()


def enolisation(tail):
    """Return the task of an aldehyde's 1,3-shift, its geometry, and the enol's."""
    molecule = Chem.AddHs(Chem.MolFromSmiles(f"O=CC{tail}"))
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    start = molecule.GetConformer().GetPositions()
    moving = max(atom.GetIdx() for atom in molecule.GetAtomWithIdx(2).GetNeighbors())
    end = start.copy()
    end[moving] = start[0] + 0.8 * (start[0] - start[1])
    task = Briefing(
        reaction=f"O=CC{tail}>>OC=C{tail}",
        charge=0,
        multiplicity=1,
        reactant_xyz=format_xyz(Structure(numbers, start)),
        formed=((1, moving + 1),),
        broken=((3, moving + 1),),
        order_changes=((1, 2, 2, 1), (2, 3, 1, 2)),
    )
    return task, Structure(numbers, start), end


def generated_episode(rng, reaction, folder, place):
    """All 18 guesses name one folder of structures, since only the deciding one's is read."""
    task, start, end = reaction

    def frame(progress):
        moved = (1 - progress) * start.coordinates_angstrom + progress * end
        energy = -0.2 * (progress - 0.5) ** 2
        return Frame(start.moved_to(moved + rng.normal(0, 0.03, end.shape)), energy)

    def words(count):
        return " ".join(WORDS[index] for index in rng.integers(len(WORDS), size=count))

    path = tuple(map(frame, np.linspace(0, 1, 13)))
    trace = Trace(optimized=path[6], path=path, saddle_index=6, ends=(frame(0), frame(1)))
    guess = frame(0.4).structure
    facts = {"energy_hartree": 0.0, "ts_xyz": format_xyz(path[6].structure)}
    facts |= {"endpoints": task.reaction.split(">>"), "imaginary_cm1": (-rng.uniform(50, 2000),)}
    structures = f"structures/r{place}"
    write_structures(
        Verdict(passed=True, stage=None, message="", trace=trace, **facts), folder / structures
    )
    (folder / structures / "guess.xyz").write_text(format_xyz(guess))
    evidence = gather_evidence(task, guess, trace)
    rounds = []
    for number in (1, 2, 3):
        stages = rng.choice([MISMATCH, SEARCH, ENDS, "frequency"], 6, p=[0.6, 0.3, 0.05, 0.05])
        stages = stages.tolist()
        if number == 3 and rng.random() < 0.6:
            stages[-1] = None
        decisions = rng.choice(["replace", "refine"], 2 if number < 3 else 0).tolist()
        rounds.append(round_of(number, stages, decisions, words(200)))
        hypotheses = words(60), words(60)
        for record, stage in zip(rounds[-1].guesses, stages, strict=True):
            record.branch = 2 if record.number > 3 else 1
            record.hypothesis = hypotheses[record.branch - 1]
            record.edits = tuple(
                Edit(kind="angle", atoms=atoms, value=round(rng.uniform(60, 180), 1))
                for atoms in rng.integers(1, len(start), (EDITS_PER_GUESS, 3)).tolist()
            )
            verdict = Verdict(passed=stage is None, stage=stage, message=words(15), **facts)
            record.assessment = Assessment(
                verdict=verdict, evidence=evidence, structures=structures
            )
    usage = {"generator": Usage(replies=20, total_tokens=200_000, cost_usd=rng.uniform(0.2, 1))}
    return episode(rounds) | {"task": task, "usage": usage, "label": "enolisation"}


def generate(home, models):
    tails = ["C" * length + group for length, group in product((0, 2, 4, 6, 8, 11), GROUPS)]
    reactions = [enolisation(tail) for tail in tails]
    folders = [home / f"generated-{number}" for number in range(1, models + 1)]
    for seed, folder in enumerate(folders):
        if not folder.exists():
            rng = np.random.default_rng(seed)
            endings = [generated_episode(rng, r, folder, n) for n, r in enumerate(reactions)]
            ts_run(folder, endings, SUBSETS)
    return folders


def build(folders, page):
    """Return the wall-clock and CPU seconds of the command."""
    command = [Path(sys.executable).with_name("rxneval"), "report", *folders, "--out", page]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, used.ru_utime + used.ru_stime


def open_page(page):
    """Return the wall-clock seconds, and the page's CPU seconds, up to each stage of opening."""
    stages = {
        "first chart": "document.querySelector('.main-svg')",
        "all charts": "document.body.dataset.ready",
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_context(offline=True).new_page()
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        started, times = time.perf_counter(), {}
        tab.goto(page.as_uri())
        for stage, condition in stages.items():
            tab.wait_for_function(f"() => {condition}")
            metrics = session.send("Performance.getMetrics")["metrics"]
            cpu = next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")
            times[stage] = time.perf_counter() - started, cpu
        return times, tab.locator("button.mark:enabled").count()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", type=int, default=7)
    parser.add_argument("--folder", type=Path, help="keep the runs and the page here")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        home = (arguments.folder or Path(scratch)).resolve()
        page = home / "report.html"
        building = build(generate(home, arguments.models), page)
        megabytes = page.stat().st_size / 1e6
        opening, views = open_page(page)
    print(f"size         {megabytes:5.1f} MB; {views} episode views")
    for stage, (wall, cpu) in {"build": building, **opening}.items():
        print(f"{stage:12} {wall:5.1f} s; {cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
