"""Validates a run's stored guesses again, into a new folder, without asking the model."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from rxneval import defaults
from rxneval.errors import InputError, NotScoredError, StoppedError, UnfinishedError
from rxneval.runs.benchmark import Options, SharedResources
from rxneval.runs.folder import read_consistent_records, read_info
from rxneval.runs.records import Evaluation, RunInfo
from rxneval.support.identity import digest
from rxneval.support.parsing import parse
from rxneval.ts.benchmark import TsBenchmark
from rxneval.ts.episode import Episode, EpisodeState
from rxneval.ts.exam import EXAM_VERSION, FINDER, TsExam, exam_name
from rxneval.ts.records import STOPPED_EARLY, Round, TsRecord
from rxneval.ts.stored import RescoredFrom, stored_exam, stored_problems


class TsRescoring(TsBenchmark):
    """The options are `criterion`, `protocol`, `engine`, `set`, and those of `Scope`."""

    def __init__(
        self, source: Path, out: Path, options: Options, resources: SharedResources
    ) -> None:
        info = read_info(source)
        self._source = info
        if info.task != "ts":
            raise InputError(f"{source} is a run of {info.task}. Use `rxneval qa score`.")
        if info.model == FINDER:
            raise InputError("The finder makes no guesses. Run it again with the other options.")
        if out.resolve() == source.resolve():
            raise InputError("--out must be another folder, so that the first scores are kept.")
        super().__init__(info.model, out, options, resources)
        self._episodes = read_consistent_records(source, info, TsRecord)
        original_exam = stored_exam(info, options.get("engine"), must_match=False)
        changes = {key: options[key] for key in ("criterion", "protocol") if options.get(key)}
        self.exam = parse(TsExam, original_exam.model_dump() | changes, "Options")
        problems, self.set = stored_problems(info, options.get("set"))
        self.problems = {problem.id: problem for problem in problems}
        self._origin = info.settings.get("rescored_from")  # kept if the run was rescored before
        if not self._origin:
            self._origin = RescoredFrom(
                exam_version=info.exam_version,
                criterion=original_exam.criterion,
                protocol=original_exam.protocol,
                engine=str(info.settings.get("engine", defaults.ENGINE)),
            ).model_dump()

    def plan(self) -> RunInfo:
        source = self._source
        for item in source.items:
            if item.id not in self.problems:
                raise InputError(f"The run has the problem {item.id!r}, and its set does not.")
        self.exam.check((self.problems[item.id] for item in source.items), allow_aligned=True)
        settings = {key: value for key, value in source.settings.items() if key != "engine"}
        # The model and the time of the first start identify the source run.
        identity = [source.model]
        if source.invocations:
            identity.append(str(source.invocations[0].started_at))
        changes = {
            "exam_version": EXAM_VERSION,
            "exam": exam_name(self.exam, self.set, self._origin),
            "settings": settings | self.exam.stored() | {"rescored_from": self._origin},
            "hashes": {"replies": digest(*identity)} | source.hashes,
        }
        return source.model_copy(update=changes)

    @property
    def needs_client(self) -> bool:
        return False

    def connect(self) -> dict[str, JsonValue]:
        options = super().connect()
        del options["limit"]  # the source run's limit applies
        return options

    def prepare(self) -> Sequence[Evaluation]:
        return [evaluation for evaluation in super().prepare() if evaluation.id in self._episodes]

    async def evaluate(self, evaluation: Evaluation) -> TsRecord:
        original = self._episodes[evaluation.id]
        if not original.is_scored or original.briefing is None:
            error = NotScoredError("missing_input", "The first run did not finish this episode.")
            return self.record(evaluation, None, error)
        state = EpisodeState(briefing=original.briefing, usage=original.usage)
        episode = Episode(
            self.exam, state, self.assessor(evaluation, original.briefing), lambda: None
        )
        try:
            for round_ in original.rounds:
                state.rounds.append(_without_verdicts(round_))
                await episode.validate_round()
                if state.rounds[-1].passed:
                    break
        except StoppedError:
            raise
        except UnfinishedError as error:
            return self.record(evaluation, episode, error)
        record = self.record(evaluation, episode)
        if record.outcome == "wrong" and not episode.is_over:
            record.reason = STOPPED_EARLY
        return record


def _without_verdicts(round_: Round) -> Round:
    guesses = [guess.model_copy(update={"assessment": None}) for guess in round_.guesses]
    return round_.model_copy(update={"guesses": guesses, "judged": False})
