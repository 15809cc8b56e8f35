"""Time and memory of full-sized question runs against a server that answers at once.

    python benchmarks/qa_throughput.py sfqa
    python benchmarks/qa_throughput.py fdqa --pdf ARTICLE.pdf

CPU time is that of the command alone. It is compared with the same run of the `random` baseline.
"""

import argparse
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw

from rxneval.qa.sets.layout import SetInfo, write_set
from rxneval.qa.sets.questions import Question, Source

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from scripted_server import MODEL, ScriptedServer, say

FIGURES, ARTICLES, QUESTIONS_EACH = 305, 108, 5


def figure(seed):
    """A line drawing of about the official figures' mean file size, 70 kB."""
    rng = random.Random(seed)
    image = Image.new("L", (1400, 900), "white")
    pen = ImageDraw.Draw(image)
    for _ in range(2000):
        x, y = rng.randrange(1400), rng.randrange(900)
        pen.line((x, y, x + rng.randint(-30, 30), y + rng.randint(-30, 30)), width=2)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def write_questions(task, folder, pdf, questions_each):
    common = {"task": task, "language": "en", "key": "A", "question_type": "0"}
    if task == "sfqa":
        sources = [{"images": (figure(n),), "choices": tuple("wxyz")} for n in range(FIGURES)]
    else:
        sources = [{"source": Source(doi=f"10.5555/{n}")} for n in range(ARTICLES)]
    questions = [
        Question(text=f"Q{n}", **common, **source)
        for source in sources
        for n in range(questions_each)
    ]
    articles = {q.source.doi: pdf for q in questions if q.source.doi}
    write_set(folder, questions, SetInfo(kind="generated"), articles)


def measure(task, model, folder, server):
    command = [Path(sys.executable).with_name("rxneval"), "run", task, "--model", model]
    command += ["--data", folder / "set", "--lang", "en", "--json"]
    command += ["--out", folder / model.replace("/", "-")]
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        environment = {**os.environ, **server.environment(folder)}
        process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log)
        summary = json.loads(process.stdout.read())
        *_, used = os.wait4(process.pid, 0)
    cpu_seconds = used.ru_utime + used.ru_stime
    peak_mb = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{model}: {summary['scored']} of {summary['total']} scored, {cpu_seconds:.1f} s CPU, "
        f"{time.perf_counter() - start:.0f} s wall, peak {peak_mb:.0f} MB",
        flush=True,
    )
    return cpu_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["sfqa", "fdqa"])
    parser.add_argument("--pdf", type=Path, help="for fdqa: each article is a copy of this")
    parser.add_argument("--questions-each", type=int, default=QUESTIONS_EACH)
    arguments = parser.parse_args()
    if arguments.task == "fdqa" and not arguments.pdf:
        parser.error("fdqa needs --pdf")

    def answer(request):
        server.requests.clear()  # or they would fill this process's memory
        return say("A")

    with tempfile.TemporaryDirectory() as name, ScriptedServer(answer) as server:
        folder = Path(name)
        write_questions(arguments.task, folder / "set", arguments.pdf, arguments.questions_each)
        baseline, run = (
            measure(arguments.task, model, folder, server) for model in ("random", MODEL)
        )
        print(f"The model's run takes {run / baseline:.1f} times the built-in's CPU time.")


if __name__ == "__main__":
    main()
