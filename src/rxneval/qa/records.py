"""What a run of SF-QA or FD-QA stores. `docs/formats.md` describes each field."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from rxneval.models.usage import ReplyFault
from rxneval.qa.sets.questions import Language, Source
from rxneval.runs.records import Record, RunInfo

FIGURE_FOLDER = "figures"
RECORDS_A_FAILED_CALL = "records a failed call."  # follows the name of a file of replies


class ToolUse(BaseModel, frozen=True):
    """One call that the model made, and what it was given back."""

    turn: int  # from 1
    tool: str
    arguments: dict[str, JsonValue]
    result: str
    image: str | None = None  # a path relative to the run folder
    is_error: bool = False


class QaRecord(Record):
    """One question and its reply, complete enough to be shown and rescored without the set."""

    language: Language
    question_type: str
    cluster: str
    question: str
    choices: tuple[str, ...] = ()  # FD-QA has its options in `question`
    # The figure, or one image for each placeholder, as paths relative to the run folder.
    images: tuple[str, ...] = ()
    images_sent: int = 0  # including the article's pages
    source: Source = Source()
    is_written: bool = False  # if so, there are no choices, and `key` and `answer` are structures
    key: str
    turns: int = 0  # replies in a dialogue with tools
    tool_calls: tuple[ToolUse, ...] = ()
    reply: str | None = None  # None if the model gave none, which is not the same as ""
    reply_fault: ReplyFault | None = None
    max_output_tokens: int | None = None  # the run's setting when the reply was asked for
    answer: str | None = None  # sorted letters
    read_by: Literal["rules", "judge"] | None = None
    judge: str | None = None  # who gave `judge_reply`
    judge_reply: str | None = None

    @property
    def is_out_of_turns(self) -> bool:
        """Whether the last reply still called a tool."""
        return any(call.turn == self.turns for call in self.tool_calls)

    @property
    def advice(self) -> str:
        # A judge that was only unreachable has the same reason, but its message asks for no other.
        if self.reason == "not_judged" and "--judge MODEL" in self.message:
            return "Repeat the command with --judge MODEL, naming a model that can read them."
        if self.reason == "api_error" and self.message.endswith(RECORDS_A_FAILED_CALL):
            return "Their calls had failed. Ask the model again, and score the new file."
        return super().advice

    @property
    def question_target_answer(self) -> tuple[str, str, str | None]:
        return self.question, self.key, self.answer

    def mistake_in(self, answer: str) -> str | None:
        """Return the reason why an answer is wrong, or None if it is correct."""
        if not self.is_written:
            return None if answer == self.key else "wrong_answer"
        from rxneval.qa.marking.structures import mistake_in  # loads RDKit

        return mistake_in(answer, self.key)

    def contradiction(self, info: RunInfo) -> str | None:
        if self.is_written != bool(info.settings.get("written")):
            return "it and its run disagree on --written"
        is_right = self.answer is not None and self.mistake_in(self.answer) is None
        if self.is_scored and (self.outcome == "correct") != is_right:
            relation = "is" if is_right else "is not"
            return f"its outcome is {self.outcome}, but its answer {relation} the correct one"
        return super().contradiction(info)
