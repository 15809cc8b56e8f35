"""Deciding a reply's answer from what it states, or leaving it to a judge."""

import re
from collections.abc import Sequence

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.context import Statement
from rxneval.qa.marking.extraction.letters import LIST, mentions, read_list
from rxneval.qa.marking.extraction.option_texts import answer_from_sentence, answer_from_texts
from rxneval.qa.marking.extraction.statements import find_statements
from rxneval.qa.marking.extraction.text import (
    MARK,
    plain,
    sentence_after,
    sentences,
    with_capital_answer,
    without_json,
)
from rxneval.qa.marking.extraction.text import visible_text as visible_text
from rxneval.qa.marking.extraction.verdicts import answer_from_verdicts, verdicts_in
from rxneval.qa.sets.questions import OPTION_LETTERS, PLACEHOLDER, QaTask, key_fault

MAX_REPLY_CHARACTERS = 50_000  # without the thinking; a longer reply is left undecided
_ERROR = re.compile(r"\W*(?:error|exception|traceback|错误码|请求失败)", re.IGNORECASE)
_OBJECTION = re.compile(r"(?:but|however|yet|the question)\b|但|不过|然而|题目", re.IGNORECASE)
_EXPLANATION = r"(?:(?:Explanation|【?解析)[:】] ?)?"
_QUALIFIED = re.compile(
    r"\W*(?:(?:or|if|unless|maybe|perhaps|possibly|probably not|assuming|not sure|except|"
    r"(?:which |that )?is (?:wrong|incorrect|not)|incorrect|wrong|false)\b|"
    r"或|如果|若|可能|也许|错误|不对|不正确|除)|[,;] ?(?:and|和)?$",
    re.IGNORECASE,
)
_LIST_TAIL = re.compile(r"[,;、 ]*(?:and|和)?")
_LEFT_OPEN = re.compile(r",? ?(?:etc\b|among\b|and\b|\.\.\.)", re.IGNORECASE)


def extract_answer(
    task: QaTask,
    reply: str,
    choices: Sequence[str] = (),
    question: str = "",
    is_cut_off: bool = False,
) -> str | None:
    """Return the sorted letters that a reply gives as its answer, or None if that is not sure.

    `question` is the wording before the options. It and `choices` help, but are not needed.
    Of a reply that the output limit cut off, only an outright statement counts.
    """
    visible = visible_text(reply)
    if len(visible) > MAX_REPLY_CHARACTERS or _ERROR.match(visible):
        return None
    text, options = _plain_reply(visible), _plain_options(choices)
    if any(re.fullmatch(LIST, option) for option in options):
        # The options are themselves letters, so only a bare one is surely the one asked for.
        text, options = (text if re.fullmatch(rf"{LIST}[.。]?", text) else ""), []
    if not text:
        return None
    several = task == "fdqa"
    if statements := find_statements(text, options, several, is_cut_off):
        is_unfinished = is_cut_off and _may_go_on(text, statements[-1], several)
        letters = None if is_unfinished else _stated_answer(text, statements, options, several)
    elif is_cut_off or words.CORRECTION.search(text) or words.UNDECIDED.search(text):
        letters = None
    else:
        letters = answer_from_texts(text, options, several)
        is_reversed = words.REVERSED_QUESTION.search(question) or words.SPEAKS_OF_REVERSAL.search(
            text
        )
        if letters is None and not is_reversed:
            letters = answer_from_verdicts(text, options, several)
        if letters is None and not is_reversed and not several:
            letters = answer_from_sentence(text, options, plain(question))
    answer = "".join(sorted(letters or ()))
    return None if key_fault(task, answer) else answer


def announces_answer(task: QaTask, reply: str, choices: Sequence[str]) -> bool:
    """Say whether a reply that was cut off got as far as an answer, however hard to read."""
    visible, half = visible_text(reply), MAX_REPLY_CHARACTERS // 2
    text = _plain_reply(visible[:half] + visible[half:][-half:])
    options, several = _plain_options(choices), task == "fdqa"
    statements = find_statements(text, options, several, is_cut_off=True)
    if any(each.is_asserted and not _may_go_on(text, each, several) for each in statements):
        return True
    if several:
        return False
    # "A. THF" on a line of its own may also start a list, but not if no other option follows.
    first_line, _, rest = text.partition("\n")
    listed = read_list(first_line, 0, options)
    if listed and not first_line[listed.end :].strip(".。") and rest and not mentions(rest):
        return True
    return any(is_right for _, is_right in verdicts_in(text, options))


def is_refusal(reply: str) -> bool:
    """Say whether a reply with no answer declines to give one. This only names the failure."""
    return words.REFUSAL.search(plain(visible_text(reply)[:300])) is not None


def _plain_reply(visible: str) -> str:
    return with_capital_answer(plain(without_json(visible)))


def _plain_options(choices: Sequence[str]) -> list[str]:
    """An option that is a picture, or only its own letter, has no text to go by."""
    texts = ["" if PLACEHOLDER in choice else plain(choice).rstrip(".。") for choice in choices]
    return ["" if text == own else text for own, text in zip(OPTION_LETTERS, texts, strict=False)]


def _may_go_on(text: str, statement: Statement, several: bool) -> bool:
    """Say whether the cut may have fallen inside a statement, as in "Answer: A, B"."""
    if not _LIST_TAIL.fullmatch(text, statement.end) or MARK in text[statement.start :]:
        return False
    return several or not statement.letters


def _stated_answer(
    text: str, statements: list[Statement], options: Sequence[str], several: bool
) -> frozenset[str] | None:
    last = statements[-1]
    if last.letters is None or not last.is_asserted:
        return None
    first = last  # of the closing statements, which agree
    for earlier in reversed(statements[:-1]):
        if earlier.letters == last.letters:
            first = earlier
        elif earlier.is_asserted and earlier.letters is not None:
            is_replaced = words.CORRECTION.search(text[earlier.end : first.end])
            if not is_replaced or words.UNDECIDED.search(text):
                return None
            break
        elif _leaves_doubt(text, earlier, last, several):
            return None
    line = text[text.rfind("\n", 0, last.start) + 1 : last.start]
    praised = {letter for letter, is_right in verdicts_in(line, options) if is_right}
    if several and not praised <= last.letters:
        return None
    return None if _is_shaken(text, last, options, several) else last.letters


def _leaves_doubt(text: str, earlier: Statement, last: Statement, several: bool) -> bool:
    """Say whether a supposed or unreadable statement may still stand beside the last."""
    between = text[earlier.end : last.start]
    if earlier.letters is None:
        own = mentions(text[earlier.start : earlier.end])
        return several and "\n" not in between and not own <= (last.letters or frozenset())
    is_open = words.UNDECIDED.search(text) or words.HEDGE.search(between)
    return bool(is_open) and not words.CORRECTION.search(text, earlier.end)


def _is_shaken(text: str, last: Statement, options: Sequence[str], several: bool) -> bool:
    """Say whether anything after the last statement adds to it, doubts it or takes it back."""
    answer, rest = last.letters or frozenset(), text[last.end :]
    gloss = re.search(r"\([^()]*\)$", text[last.start : last.end])
    if _QUALIFIED.match(rest) or (gloss and _QUALIFIED.match(gloss[0])):
        return True
    if words.CORRECTION.search(rest) or words.UNDECIDED.search(rest):
        return True
    if several and _LEFT_OPEN.match(rest):
        return True
    if any(is_right != (letter in answer) for letter, is_right in verdicts_in(rest, options)):
        return True
    same_sentence = sentence_after(text, last.end)
    if mentions(same_sentence) - answer and not words.DENIAL.search(same_sentence):
        return True
    for number, sentence in enumerate(sentences(rest)):
        rivals = [o for a, o in zip(OPTION_LETTERS, options, strict=False) if o and a not in answer]
        if _OBJECTION.match(sentence) and any(each.lower() in sentence.lower() for each in rivals):
            return True
        for clause in re.split(r"[,;]|\bbut\b|但", sentence):
            named, is_denied = mentions(clause), words.DENIAL.search(clause)
            is_rival = words.RIVAL.search(clause) or words.HEDGE.search(clause)
            is_added = several and number < 4 and not _is_explained(sentence, rest)
            # An option that is being explained is the subject of its clause, not the last word.
            is_subject = re.match(_EXPLANATION + LIST, sentence)
            is_offered = re.search(rf"(?:{LIST}) ?$", clause) and not is_subject
            if named - answer and not is_denied and (is_rival or is_added or is_offered):
                return True
            if named & answer and (is_denied or (several and words.HEDGE.search(clause))):
                return True
    return False


def _is_explained(sentence: str, rest: str) -> bool:
    """Tell a sentence about another option from one more item of the answer's list."""
    is_item = re.match(rf"\W*(?:and |和|以及)?{LIST}(?:$|[.):、(]|(?<=\)))", sentence)
    return not is_item or bool(re.match(r"[.。]?\n[^\n]{0,40}:\n", rest))
