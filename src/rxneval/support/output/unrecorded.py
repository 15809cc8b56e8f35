"""Recognising the output of rxneval 0.1, which kept no checksums.

An edit that leaves no trace here is still not lost: such files are backed up, never deleted.
"""

import json
from collections.abc import Iterable
from pathlib import Path

_WRITING_SECONDS = 30  # from the first file of one output to its last
_GEOMETRIES = "ts", "unconverged", "mode", "irc", "endpoint_1", "endpoint_2"


def unrecorded_structures(folder: Path) -> list[str]:
    names = []
    if (folder / "result.json").exists():
        record, names = "result.json", [".request", "unverified.xyz", "other_conformers.xyz"]
    else:
        record = "verdict.json"
    verdict = json.loads((folder / record).read_bytes())
    if not {"passed", "stage", "gradient_calls"} <= set(verdict):
        return []
    names += [
        record,
        *(f"{stem}.xyz" for stem in _GEOMETRIES),
        *unrecorded_page(folder, "view.html"),
    ]
    if _text(folder / "ts.xyz") != verdict["ts_xyz"]:
        names.remove("ts.xyz")
    names = _written_with(folder, record, names)
    if verdict["ts_xyz"] and record == "result.json":
        # A resume wrote these again, so their age says nothing. Only the method line is free.
        atoms = verdict["ts_xyz"].split("\n", 2)[2]
        for name, lines_before, after in (("refine.inp", 3, "*\n"), ("refine.gjf", 6, "\n")):
            if _text(folder / name).split("\n", lines_before)[-1] == atoms + after:
                names.append(name)
    return names


def unrecorded_summary(folder: Path) -> list[str]:
    start = "\ufeffname,reaction,status,charge,multiplicity,level,energy_hartree,"
    return ["summary.csv"] if _text(folder / "summary.csv").startswith(start) else []


def unrecorded_page(folder: Path, name: str) -> list[str]:
    return [name] if '<meta name="generator" content="rxneval ' in _text(folder / name) else []


def unrecorded_tables(folder: Path) -> list[str]:
    stems = [
        file.stem
        for file in folder.glob("*.tex")
        if (text := _text(file)).startswith(r"% Needs \usepackage{booktabs,graphicx}")
        and rf"\label{{tab:{file.stem}}}" in text
    ]
    if not stems or "rxneval" not in _text(folder / "methods.txt"):
        return []
    names = [f"{stem}.{suffix}" for stem in stems for suffix in ("csv", "md", "tex")]
    names += ["methods.txt", "sfqa-wrong-answers.csv", "fdqa-wrong-answers.csv"]
    # Stale tables are older than the rest, and any one file may have been edited.
    by_age = sorted(stems, key=lambda stem: (folder / f"{stem}.tex").stat().st_mtime)
    return _written_with(folder, f"{by_age[len(by_age) // 2]}.tex", names)


def unrecorded_set(folder: Path, kind: str, tasks: Iterable[str]) -> list[str]:
    """Only the pictures and articles that the questions name belong to a set."""
    names = []
    for task in tasks:
        record = f"set.{task}.json"
        if not (folder / record).exists() or json.loads(_text(folder / record))["kind"] != kind:
            continue
        own = [record, "README.md"] if kind == "authored" else [record]
        for language in ("en", "zh"):
            if task == "sfqa":
                own.append(f"data/{language}-00000-of-00001.parquet")
                continue
            own.append(f"rxnbench_doc.{language}.jsonl")
            for row in map(json.loads, filter(None, _text(folder / own[-1]).split("\n"))):
                article = row["pdf_doi"].replace("/", "_").replace("\\", "_")
                own += [*row["images"], f"pdf_files/{article}.pdf"]
        names += _written_with(folder, record, own)
    return names


def _written_with(folder: Path, record: str, names: Iterable[str]) -> list[str]:
    latest = (folder / record).stat().st_mtime + _WRITING_SECONDS
    return [n for n in names if (folder / n).is_file() and (folder / n).stat().st_mtime <= latest]


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
