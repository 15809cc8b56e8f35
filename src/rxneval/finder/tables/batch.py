"""Finding the transition states of a table of reactions, resumably."""

from asyncio import wrap_future
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from rxneval.errors import InputError, UnfinishedError
from rxneval.finder.dft_inputs import DftMethods
from rxneval.finder.output import RESULT_FILE, claim_result, write_dft_inputs
from rxneval.finder.request import FindRequest, cautions
from rxneval.finder.result import SearchResult
from rxneval.finder.search import SearchOptions, solve
from rxneval.finder.tables.rows import ReactionRow, read_reaction_table
from rxneval.finder.tables.summary import RowResult, summary_text
from rxneval.qc.export import claim_structures
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.identity import file_name
from rxneval.support.output import claim_folder, finish_interrupted
from rxneval.support.output.unrecorded import unrecorded_summary
from rxneval.workers.batch import Batch, JobEnd

SUMMARY_FILE = "summary.csv"
_REQUEST_FILE = ".request"  # what a row's folder answers


@dataclass(frozen=True)
class TableSearch:
    problem_of: Callable[[ReactionRow], FindRequest]
    options: SearchOptions
    methods: DftMethods
    out: Path
    write: Callable[[SearchResult, DftMethods, Path], object]

    def run(self, table: Path, executor: Executor) -> list[RowResult]:
        """Search for each row whose folder does not answer it yet, and write the summary."""
        rows = read_reaction_table(table)
        with claim_folder(
            self.out, "summary", [SUMMARY_FILE], inputs=[table], recognise=unrecorded_summary
        ) as output:
            results = {row.name: self._so_far(row) for row in rows}
            waiting = {n: r.problem for n, r in results.items() if r.problem and not r.result}

            async def search(name: str) -> JobEnd:
                row, problem = results[name].row, waiting[name]
                try:
                    found = await wrap_future(executor.submit(solve, problem, self.options))
                except InputError as error:
                    results[name] = _bad(row, error)
                except UnfinishedError as error:
                    results[name] = RowResult(row, "unfinished", str(error), problem)
                else:
                    results[name] = _searched(row, problem, self._keep(row, problem, found))
                return JobEnd(results[name].status.replace("_", " "))

            order = sorted(waiting, key=lambda n: -len(waiting[n].reaction.reactant_graph.numbers))
            done = {n: r.status.replace("_", " ") for n, r in results.items() if r.result}
            try:
                Batch(order, search, len(order), done).run()
            finally:
                with output.replacing() as new:
                    (new / SUMMARY_FILE).write_bytes(summary_text([*results.values()]).encode())
        return [*results.values()]

    def _so_far(self, row: ReactionRow) -> RowResult:
        try:
            problem = self.problem_of(row)
        except InputError as error:
            return _bad(row, error)
        if stored := self._stored(row, problem):
            return _searched(row, problem, stored)
        if (folder := self.out / file_name(row.name)).exists():
            with claim_result(folder, more=[_REQUEST_FILE]):
                pass  # what is in the way is refused before any search
        return RowResult(row, "unfinished", "Not run.", problem)

    def _request(self, problem: FindRequest) -> str:
        reaction = problem.reaction
        return (
            f"{VALIDATOR_VERSION} {reaction.reactant_smiles}>>{reaction.product_smiles} "
            f"{reaction.charge} {reaction.multiplicity} {problem.engine.label} {problem.seed} "
            f"{self.options} "
            f"{problem.protocol.model_dump_json(exclude_defaults=True)}\n"
        )

    def _stored(self, row: ReactionRow, problem: FindRequest) -> SearchResult | None:
        folder = self.out / file_name(row.name)
        finish_interrupted(folder)
        with suppress(FileNotFoundError, NotADirectoryError, UnicodeError, ValidationError):
            if (folder / _REQUEST_FILE).read_text(encoding="utf-8") == self._request(problem):
                result = SearchResult.model_validate_json((folder / RESULT_FILE).read_bytes())
                with (
                    claim_structures(folder, None) as kept,
                    kept.replacing(keep_others=True) as new,
                ):
                    write_dft_inputs(result, self.methods, new)
                return result
        return None

    def _keep(self, row: ReactionRow, problem: FindRequest, result: SearchResult) -> SearchResult:
        folder = self.out / file_name(row.name)
        with claim_result(folder, more=[_REQUEST_FILE]) as output, output.replacing() as new:
            self.write(result, self.methods, new)
            (new / _REQUEST_FILE).write_bytes(self._request(problem).encode())
        return result


def _searched(row: ReactionRow, problem: FindRequest, result: SearchResult) -> RowResult:
    notes = cautions(problem.reaction, bool(row.multiplicity), problem.engine.is_gfn2)
    message = " ".join([result.message, *notes, *result.notes])
    return RowResult(row, "found" if result.passed else "not_found", message, problem, result)


def _bad(row: ReactionRow, error: InputError) -> RowResult:
    return RowResult(row, "bad_input", f"Line {row.line}: {error}")
