"""Small question sets in the official layout, and the command run inside the test's process."""

import base64
import io
import json
import re
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas
from scripted_server import MODEL, ScriptedServer, pass_checks, text_of

from rxneval.cli.main import main
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.layout import SetInfo, write_set
from rxneval.qa.sets.questions import LANGUAGES, Question, Source
from rxneval.runs.folder import read_records

CHOICES = ("0 °C", "25 °C", "60 °C", "100 °C")
JUDGE = "openai-api/local/judge"
PAGE_COLOURS = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def png(colour, mode="RGB", size=(32, 24)):
    file = io.BytesIO()
    Image.new(mode, size, colour).save(file, "PNG")
    return file.getvalue()


def pdf(*first_page_lines, size=(216, 144)):
    """Three pages, each filled with one of `PAGE_COLOURS`."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=size, invariant=True)
    for page, colour in enumerate(PAGE_COLOURS):
        canvas.setFillColorRGB(*(value / 255 for value in colour))
        canvas.rect(0, 0, *size, fill=True, stroke=False)
        canvas.setFont("Helvetica", 6)
        for number, line in enumerate(first_page_lines if page == 0 else ()):
            canvas.drawString(10, 120 - 8 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def write_sfqa(folder, keys, per_figure=2):
    """Question n is `Qn en?` or `Qn zh?`. Types alternate."""
    questions = [
        Question(
            task="sfqa",
            language=language,
            text=f"Q{row} {language}?",
            choices=CHOICES,
            key=key,
            question_type=str(row % 2),
            images=(png((row // per_figure, 0, 200)),),
            reasoning="SECRET",
        )
        for language in LANGUAGES
        for row, key in enumerate(keys)
    ]
    write_set(folder, questions, SetInfo(kind="generated"))
    return folder


def doi(number):
    return f"10.5555/article.{number}"


def write_fdqa(folder, keys, per_article=2):
    questions = [
        Question(
            task="fdqa",
            language=language,
            text=f"Q{row} {language}?\nA. <image>\nB. the longest text\nC. <image> too\nD. d\nE. -",
            key=key,
            question_type="Structure Reasoning",
            images=(png("yellow"), png("cyan")),
            source=Source(doi=doi(row // per_article), url=f"https://example.org/{row // 2}"),
            reasoning="SECRET",
        )
        for language in LANGUAGES
        for row, key in enumerate(keys)
    ]
    articles = {q.source.doi: pdf(q.source.doi) for q in questions}
    write_set(folder, questions, SetInfo(kind="generated"), articles)
    return folder


def parts_of(request):
    """Return a request's parts: texts, and (media type, image) pairs."""
    [message] = request["messages"]
    assert message["role"] == "user"
    parts = []
    for part in message["content"]:
        if part["type"] == "text":
            parts.append(part["text"])
        else:
            kind, content = part["image_url"]["url"].removeprefix("data:").split(";base64,")
            parts.append((kind, Image.open(io.BytesIO(base64.b64decode(content)))))
    return parts


def row_of(request):
    return int(re.search(r"Q(\d+) ", text_of(request))[1])


def records_in(folder):
    """Return a run's records by question."""
    return {record.item: record for record in read_records(folder, QaRecord).values()}


@dataclass
class Done:
    status: int
    stdout: str
    stderr: str
    server: ScriptedServer | None = None

    @property
    def json(self):
        return json.loads(self.stdout)


def cli(*arguments, env=None):
    """Run the command without the cost of a new process."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(stdout), redirect_stderr(stderr):
        patch.setattr(sys, "argv", ["rxneval", *map(str, arguments)])
        for name, value in (env or {}).items():
            patch.setenv(name, value)
        with pytest.raises(SystemExit) as ended:
            main()
    return Done(ended.value.code, stdout.getvalue(), stderr.getvalue())


def served(folder, script, *arguments, checks=pass_checks):
    """Run the command against a new server."""
    with ScriptedServer(script, checks) as server:
        done = cli(*arguments, env=server.environment(folder))
    done.server = server
    return done


def evaluate(folder, script, *arguments, task="sfqa", model=MODEL, checks=pass_checks):
    """Run the set in `folder/set` into `folder/run`."""
    fixed = "run", task, "--model", model, "--data", folder / "set", "--out", folder / "run"
    return served(folder, script, *fixed, "--json", *arguments, checks=checks)
