"""What every command with `--out` or `--tables` promises about the files that it finds there."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from question_sets import cli, served, write_fdqa, write_sfqa
from scripted_author import author, write_article
from scripted_server import MODEL, say

from rxneval.cli.main import app
from rxneval.qa.sets.loader import load_set
from rxneval.support.output import claim_file, locked

DATA = Path(__file__).parent.parent / "data"
HCN, QUICK = "C#N>>[C-]#[NH+]", ("--protocol", "fast", "--workers", 1)
ONE_EPISODE = "--set", DATA / "two_reactions.jsonl", "--limit", 1, *QUICK
MINE = b"My own notes, with no line end"

# Each runs in a folder of inputs, and writes into `out` there.
WRITERS = {
    "ts validate --out": [DATA / "hcn.xyz", "--reaction", HCN, *QUICK, "--out", "out"],
    "ts find --out": [HCN, *QUICK, "--out", "out"],
    "ts find --out, a table": ["reactions.csv", *QUICK, "--out", "out"],
    "ts screen --out": [DATA / "hcn.xyz", "--workers", 1, "--out", "out/corpus.jsonl"],
    "ts generate --out": ["--count", 1, "--workers", 1, "--out", "out/corpus.jsonl"],
    "run ts --out": ["--model", "baseline", *ONE_EPISODE, "--out", "out"],
    "run sfqa --out": ["--model", "longest", "--data", "set", "--out", "out"],
    "run fdqa --out": ["--model", "longest", "--data", "set", "--out", "out"],
    "mcp --out": ["--benchmark", *ONE_EPISODE, "--out", "out"],
    "qa generate --out": ["sfqa", "--seed", 1, "--count", 1, "--out", "out"],
    "qa generate --out, articles": ["fdqa", "--seed", 1, "--count", 1, "--out", "out"],
    "qa score --out": [DATA / "question_run_v1", "--out", "out"],
    "qa figures --out": ["article.pdf", "--out", "out"],
    "qa build --out": ["article.pdf", "--model", MODEL, "--out", "out"],
    "qa audit --out": ["set", "--model", MODEL, "--limit", 1, "--out", "out"],
    "qa export --out": [DATA / "draft", "--include-unreviewed", "--out", "out"],
    "ts score --out": ["episode", "--set", DATA / "two_reactions.jsonl", *QUICK, "--out", "out"],
    "ts demonstrations --out": ["--count", 1, "--workers", 1, "--out", "out/shown.jsonl"],
    "merge --out": ["shard", "--out", "out"],
    "sweep --out": ["sweep.yaml", "--out", "out"],
    "report --out": [DATA / "report_run", "--out", "out/report.html"],
    "report --tables": [DATA / "report_run", "--tables", "out"],
}
# These take long, or wait for a client, so their names are listed and not learnt from a run.
KNOWN_NAMES = {
    "ts generate --out": ["corpus.jsonl", "corpus.jsonl.cache"],
    "ts demonstrations --out": ["shown.jsonl"],
    "ts score --out": ["run.json", "results.jsonl", "structures/a-0123456789/b"],
    "mcp --out": ["run.json", "results.jsonl", "checkpoints/a.json", "structures/a-0123456789/b"],
}


def writing_options(command, words=()):
    for name, each in getattr(command, "commands", {}).items():
        yield from writing_options(each, (*words, name))
    flags = {flag for parameter in command.params for flag in parameter.opts}
    yield from (" ".join([*words, flag]) for flag in flags & {"--out", "--tables"})


def test_every_writing_command_is_tried_here():
    tried = {name.split(",")[0] for name in WRITERS}
    assert set(writing_options(typer.main.get_command(app))) == tried


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "reactions.csv").write_text(f"name,reaction\nhcn,{HCN}\n")
    write_article(folder / "article.pdf")
    write_sfqa(folder / "set", "AB")
    write_fdqa(folder / "set", ["A", "B"])
    (folder / "sweep.yaml").write_text("tasks: {sfqa: {data: set}}\nmodels: [longest]")
    questions = "--model", "longest", "--data", folder / "set"
    cli("run", "sfqa", *questions, "--shard", "1/1", "--out", folder / "shard")
    cli(
        "run",
        "ts",
        "--model",
        "baseline",
        *ONE_EPISODE,
        "--guesses",
        1,
        "--out",
        folder / "episode",
    )
    return folder


@pytest.fixture
def out(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "home"))
    return Path("out")


def run(writer):
    arguments = *writer.split(" --")[0].split(), *WRITERS[writer]
    if MODEL not in arguments:
        return cli(*arguments)
    return served(Path.cwd(), author if "build" in writer else lambda _: say("A"), *arguments)


def contents(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: file.read_bytes() for name, file in files.items() if ".rxneval/" not in name}


def fill(folder, names):
    shutil.rmtree(folder, ignore_errors=True)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(MINE)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_users_files_under_the_commands_own_names_are_left_unchanged(writer, out):
    if not (names := KNOWN_NAMES.get(writer)):
        fill(out, ["notes.txt"])
        first = run(writer)
        assert first.status in (0, 1), first.stderr
        written = contents(out)
        assert written.pop("notes.txt") == MINE
        assert written
        names = sorted(written)
    # One of each sort by itself too, since the first refusal hides what would happen to the rest.
    sorts = {(Path(name).parent, Path(name).suffix): [name] for name in names}
    singles = [[name] for name in names] if len(names) < 12 else sorts.values()
    together = [name for name in names if not name.endswith(".cache")]  # no name is used twice
    for some in (together, *singles):
        fill(out, some)
        done = run(writer)
        assert {name: contents(out).get(name) for name in some} == dict.fromkeys(some, MINE)
        if some is together:
            assert done.status == 2
            assert any(Path(name).parts[0] in done.stderr for name in some), done.stderr


@pytest.mark.parametrize("writer", WRITERS)
def test_a_second_command_on_the_same_output_is_refused(writer, out):
    target = Path(WRITERS[writer][-1])
    with claim_file(target) if target.suffix else locked(target):
        done = run(writer)
    assert (done.status, contents(out)) == (2, {})
    assert f"{target} is in use" in done.stderr


@pytest.mark.parametrize("writer", WRITERS)
def test_a_read_only_place_is_refused_before_any_work(writer, out, monkeypatch):
    out.mkdir(0o555)
    if os.access(out, os.W_OK):  # root may write anywhere
        monkeypatch.setattr(
            os, "access", lambda path, mode, **_: (Path(path), mode) != (out, os.W_OK)
        )
    done = run(writer)
    assert (done.status, done.stdout, contents(out)) == (2, "", {})
    assert "out cannot be written to" in done.stderr
    assert not (done.server and done.server.requests)


def test_a_guess_is_never_replaced_even_if_we_wrote_it(out):
    assert run("ts validate --out").status == 0
    before = contents(out)
    done = cli("ts", "validate", out / "ts.xyz", "--reaction", HCN, "--out", out)
    assert (done.status, contents(out)) == (2, before)
    assert "ts.xyz: it is this command's input" in done.stderr


def test_an_edited_dft_input_outlives_a_resume_and_stops_a_new_method(out):
    again = "ts", "find", *WRITERS["ts find --out, a table"]
    assert cli(*again).status == 0
    assert cli(*again, "--orca-method", "PBE0").status == 0
    [file] = out.glob("*/refine.inp")
    edited = file.read_bytes() + b"%pal nprocs 8 end\n"
    assert edited.startswith(b"! PBE0")
    file.write_bytes(edited)
    assert cli(*again, "--orca-method", "PBE0").status == 0
    for change in (("--orca-method", "TPSS"), ("--seed", 1)):
        done = cli(*again, *change)
        assert (done.status, file.read_bytes()) == (2, edited)
        assert "refine.inp: it was changed" in done.stderr


def test_our_stale_tables_go_and_a_users_stay(out):
    fill(out, ["ts-mine.csv"])
    assert run("report --tables").status == 0
    assert len(list(out.glob("ts-*"))) > 1
    assert cli("report", DATA / "question_run_v1", "--tables", out).status == 0
    assert [file.name for file in out.glob("ts-*")] == ["ts-mine.csv"]


def test_a_second_export_keeps_added_files_and_stops_at_an_edited_card(out):
    added = ["pdf_files/mine.pdf", "images/mine.png"]
    fill(out, added)
    again = "qa", "export", *WRITERS["qa export --out"]
    assert (cli(*again).status, cli(*again, "--lang", "en").status) == (0, 0)
    assert not list(out.rglob("*zh*"))
    assert [contents(out)[name] for name in added] == [MINE, MINE]
    (out / "README.md").write_bytes(MINE)
    before, done = contents(out), cli(*again)
    assert (done.status, contents(out)) == (2, before)
    assert "README.md: it was changed" in done.stderr


def test_two_reactions_of_one_name_are_both_kept_and_edited_lines_stay(out):
    corpus = Path("corpus.jsonl")

    def screen(name):
        Path(name).mkdir(exist_ok=True)
        guess = shutil.copy(DATA / f"{name}.xyz", f"{name}/ts.xyz")
        return cli("ts", "screen", guess, "--workers", 1, "--out", corpus, "--json").json["kept"]

    assert screen("hcn") == ["ts"]
    first = corpus.read_bytes().replace(b"{", b'{"note": "mine", ', 1).rstrip()
    corpus.write_bytes(first)
    [second] = screen("carbene")
    assert (screen("hcn"), screen("carbene")) == (["ts"], [second])
    assert corpus.read_bytes().startswith(first + b"\n")
    listed = cli("ts", "list", "--set", corpus, "--json").json
    assert len({entry["reaction"] for entry in listed}) == len(listed) == 2


@pytest.fixture
def released(out):
    """Output of rxneval 0.1, which recorded no checksums."""
    return shutil.copytree(DATA / "outputs_v1", Path("old"), copy_function=shutil.copy)


@pytest.mark.parametrize(
    "arguments",
    [
        ("ts", "find", "old/reactions.csv", *QUICK, "--out", "old/batch"),
        ("ts", "find", HCN, *QUICK, "--out", "old/batch/hcn-5601fe91ab"),
        ("qa", "export", DATA / "draft", "--lang", "en", "--out", "old/export"),
    ],
    ids=["batch", "find", "export"],
)
def test_output_of_the_first_release_is_not_overwritten(arguments, released):
    before = contents(released)
    done = cli(*arguments)
    assert (done.status, contents(released)) == (2, before)
    assert "Refusing to overwrite old/" in done.stderr


def test_a_set_exported_by_the_first_release_still_opens(released):
    for task in ("sfqa", "fdqa"):
        assert load_set(released / "export", task).questions


@pytest.mark.parametrize("name", ["validate", "find"])
def test_the_files_are_written_though_nobody_reads_the_output(command, tmp_path, name):
    arguments = [command, "ts", name, *map(str, WRITERS[f"ts {name} --out"])]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (tmp_path / "out" / "view.html").exists()
