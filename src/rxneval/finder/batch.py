"""Finding the transition states of a table of reactions, resumably."""

import csv
import io
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from rxneval.chem.reaction import Reaction
from rxneval.errors import InputError, UnfinishedError
from rxneval.finder.dft_inputs import DftMethods
from rxneval.finder.energies import Energetics, Energies
from rxneval.finder.output import RESULT_FILE, claim_result, write_dft_inputs, write_result
from rxneval.finder.request import FindRequest, cautions
from rxneval.finder.search import FindResult, solve
from rxneval.finder.table import Row
from rxneval.qc.export import claim_structures
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.files import spreadsheet_text
from rxneval.support.identity import file_name
from rxneval.support.output import Output, claim_folder, finish_interrupted
from rxneval.support.output.unrecorded import unrecorded_summary

SUMMARY_FILE = "summary.csv"
_REQUEST_FILE = ".request"  # what a row's folder answers

Status = Literal["found", "not_found", "bad_input", "unfinished"]


@dataclass(frozen=True)
class RowResult:
    row: Row
    status: Status
    message: str
    problem: FindRequest | None = None
    result: FindResult | None = None

    @property
    def fields(self) -> dict[str, object]:
        """The row of the summary. Every row has every key."""
        found = self.result.model_dump() if self.result else {}
        reaction = self.problem and self.problem.reaction
        energies = found.get("energies") or {}
        return {
            "name": self.row.name,
            "reaction": self.row.reaction,
            "status": self.status,
            "charge": reaction and reaction.charge,
            "multiplicity": reaction and reaction.multiplicity,
            "level": self.problem and self.problem.engine.label,
            "energy_hartree": found.get("energy_hartree"),
            "imaginary_cm1": round(modes[0], 1) if (modes := found.get("imaginary_cm1")) else None,
            **{
                f"{reference}_{quantity}": (energies.get(reference) or {}).get(quantity)
                for reference in Energies.model_fields
                for quantity in Energetics.model_fields
            },
            "attempts": found.get("attempts"),
            "folder": self.result and file_name(self.row.name),
            "message": self.message,
        }


@dataclass(frozen=True)
class Batch:
    problem_of: Callable[[Row], FindRequest]
    conformers: int
    methods: DftMethods
    out: Path
    write_view: Callable[[FindResult, Reaction, Path], object]

    def run(
        self,
        rows: Sequence[Row],
        executor: Executor,
        on_result: Callable[[RowResult], None],
        table: Path | None = None,
    ) -> list[RowResult]:
        """Search for each row whose folder does not answer it yet, and write the summary."""
        with claim_folder(
            self.out, "summary", [SUMMARY_FILE], inputs=[table], recognise=unrecorded_summary
        ) as output:
            return self._run(rows, executor, on_result, output)

    def _run(
        self,
        rows: Sequence[Row],
        executor: Executor,
        on_result: Callable[[RowResult], None],
        output: Output,
    ) -> list[RowResult]:
        results, waiting = {}, []

        def conclude(result: RowResult) -> None:
            results[result.row] = result
            on_result(result)

        for row in rows:
            try:
                problem = self.problem_of(row)
            except InputError as error:
                conclude(_bad(row, error))
                continue
            if stored := self._stored(row, problem):
                conclude(_searched(row, problem, stored))
            else:
                if (folder := self.out / file_name(row.name)).exists():
                    with claim_result(folder, more=[_REQUEST_FILE]):
                        pass  # what is in the way is refused before any search
                waiting.append((row, problem))
        waiting.sort(key=lambda each: -len(each[1].reaction.reactant_graph.numbers))
        jobs = {executor.submit(solve, each[1], self.conformers): each for each in waiting}
        try:
            for job in as_completed(jobs):
                row, problem = jobs.pop(job)
                try:
                    result = job.result()
                except InputError as error:
                    conclude(_bad(row, error))
                except UnfinishedError as error:
                    conclude(RowResult(row, "unfinished", str(error), problem))
                else:
                    conclude(_searched(row, problem, self._keep(row, problem, result)))
        finally:
            ordered = [results.get(row) or RowResult(row, "unfinished", "Not run.") for row in rows]
            with output.replacing() as new:
                (new / SUMMARY_FILE).write_bytes(_summary_text(ordered).encode())
        return ordered

    def _request(self, problem: FindRequest) -> str:
        reaction = problem.reaction
        return (
            f"{VALIDATOR_VERSION} {reaction.reactant_smiles}>>{reaction.product_smiles} "
            f"{reaction.charge} {reaction.multiplicity} {problem.engine.label} {problem.seed} "
            f"{self.conformers} {problem.protocol.model_dump_json(exclude_defaults=True)}\n"
        )

    def _stored(self, row: Row, problem: FindRequest) -> FindResult | None:
        folder = self.out / file_name(row.name)
        finish_interrupted(folder)
        with suppress(FileNotFoundError, NotADirectoryError, UnicodeError, ValidationError):
            if (folder / _REQUEST_FILE).read_text(encoding="utf-8") == self._request(problem):
                result = FindResult.model_validate_json((folder / RESULT_FILE).read_bytes())
                with (
                    claim_structures(folder, None) as kept,
                    kept.replacing(keep_others=True) as new,
                ):
                    write_dft_inputs(result, problem.reaction, self.methods, new)
                return result
        return None

    def _keep(self, row: Row, problem: FindRequest, result: FindResult) -> FindResult:
        folder = self.out / file_name(row.name)
        with claim_result(folder, more=[_REQUEST_FILE]) as output, output.replacing() as new:
            write_result(result, problem.reaction, self.methods, new)
            self.write_view(result, problem.reaction, new)
            (new / _REQUEST_FILE).write_bytes(self._request(problem).encode())
        return result


def _searched(row: Row, problem: FindRequest, result: FindResult) -> RowResult:
    notes = cautions(problem.reaction, bool(row.multiplicity), problem.engine.is_gfn2)
    message = " ".join([result.message, *notes])
    return RowResult(row, "found" if result.passed else "not_found", message, problem, result)


def _bad(row: Row, error: InputError) -> RowResult:
    return RowResult(row, "bad_input", f"Line {row.line}: {error}")


def _summary_text(results: Sequence[RowResult]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(results[0].fields)
    for result in results:
        cells = result.fields.values()
        writer.writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in cells)
    return "\ufeff" + text.getvalue()  # without the mark, Excel does not read it as UTF-8
