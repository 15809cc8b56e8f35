"""The rules that extract a reply's answer, or leave the reply to the judge.

They read explicit statements ("The answer is B"), options that are named by their text, and options
that the reply calls right or wrong. Throughout, `multi_select` means that an answer may have
several letters, as in FD-QA.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.letters import (
    ITEM,
    LIST,
    equals_option_text,
    letters_in,
    mentions,
    read_list,
)
from rxneval.qa.marking.extraction.statements import Statement, find_statements
from rxneval.qa.marking.extraction.text import (
    MARK,
    plain,
    sentence_after,
    sentence_before,
    sentences,
    with_capital_answer,
    without_json,
)
from rxneval.qa.marking.extraction.text import visible_text as visible_text
from rxneval.qa.sets.questions import (
    NONE_LETTER,
    OPTION_LETTERS,
    PLACEHOLDER,
    QaTask,
    key_fault,
    split_options,
)
from rxneval.support.parsing import json_lines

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
_OPEN_ENDED_LIST = re.compile(r",? ?(?:etc\b|among\b|and\b|\.\.\.)", re.IGNORECASE)


def extract_answer(
    task: QaTask,
    reply: str,
    choices: Sequence[str] = (),
    question: str = "",
    is_cut_off: bool = False,
) -> str | None:
    """Return the answer that a reply gives.

    Args:
        task: "sfqa" for one letter, or "fdqa" for one or more.
        reply: The model's reply, with or without its thinking.
        choices: The texts of options A to D. They help, but are optional.
        question: The wording before the options. It is optional too.
        is_cut_off: Whether the output limit ended the reply. If so, only an explicit statement
            counts.

    Returns:
        The sorted letters, or None if the answer is not certain.
    """
    visible = visible_text(reply)
    if len(visible) > MAX_REPLY_CHARACTERS or _ERROR.match(visible):
        return None
    text, options = _plain_reply(visible), _plain_options(choices)
    if any(re.fullmatch(LIST, option) for option in options):
        # The options are letters themselves, so only a reply of nothing but letters is unambiguous.
        options = []
        if not re.fullmatch(rf"{LIST}[.。]?", text):
            return None
    if not text:
        return None
    multi_select = task == "fdqa"
    if statements := find_statements(text, options, multi_select, is_cut_off):
        is_unfinished = is_cut_off and _may_be_incomplete(text, statements[-1], multi_select)
        letters = None if is_unfinished else _stated_answer(text, statements, options, multi_select)
    elif is_cut_off or words.CORRECTION.search(text) or words.UNDECIDED.search(text):
        letters = None
    else:
        letters = answer_from_texts(text, options, multi_select)
        is_reversed = words.REVERSED_QUESTION.search(question) or words.SPEAKS_OF_REVERSAL.search(
            text
        )
        if letters is None and not is_reversed:
            letters = answer_from_verdicts(text, options, multi_select)
        if letters is None and not is_reversed and not multi_select:
            letters = answer_from_sentence(text, options, plain(question))
    answer = "".join(sorted(letters or ()))
    return None if key_fault(task, answer) else answer


def announces_answer(task: QaTask, reply: str, choices: Sequence[str]) -> bool:
    """Return whether a reply that was cut off reached an answer, even an unreadable one."""
    visible, half = visible_text(reply), MAX_REPLY_CHARACTERS // 2
    text = _plain_reply(visible[:half] + visible[half:][-half:])
    options, multi_select = _plain_options(choices), task == "fdqa"
    statements = find_statements(text, options, multi_select, is_cut_off=True)
    if any(
        each.is_asserted and not _may_be_incomplete(text, each, multi_select) for each in statements
    ):
        return True
    if multi_select:
        return False
    # "A. THF" on a line of its own may also start a list, but not if no other option follows.
    first_line, _, rest = text.partition("\n")
    listed = read_list(first_line, 0, options)
    if listed and not first_line[listed.end :].strip(".。") and rest and not mentions(rest):
        return True
    return any(is_right for _, is_right in verdicts_in(text, options))


def is_refusal(reply: str) -> bool:
    """Return whether a reply without an answer is a refusal. This affects the reason only."""
    return words.REFUSAL.search(plain(visible_text(reply)[:300])) is not None


def _plain_reply(visible: str) -> str:
    return with_capital_answer(plain(without_json(visible)))


def _plain_options(choices: Sequence[str]) -> list[str]:
    """Return the options as plain text: "" for a picture, or for just the option's own letter."""
    texts = ["" if PLACEHOLDER in choice else plain(choice).rstrip(".。") for choice in choices]
    return [
        "" if text == letter else text for letter, text in zip(OPTION_LETTERS, texts, strict=False)
    ]


def _may_be_incomplete(text: str, statement: Statement, multi_select: bool) -> bool:
    """Return whether the reply may have been cut inside a statement, as in "Answer: A, B"."""
    if not _LIST_TAIL.fullmatch(text, statement.end) or MARK in text[statement.start :]:
        return False
    return multi_select or not statement.letters


def _stated_answer(
    text: str, statements: list[Statement], options: Sequence[str], multi_select: bool
) -> frozenset[str] | None:
    """Return the letters of the last statement, unless the rest of the reply contradicts it."""
    last = statements[-1]
    if last.letters is None or not last.is_asserted:
        return None
    first = last  # the earliest of the final statements that agree with each other
    for earlier in reversed(statements[:-1]):
        if earlier.letters == last.letters:
            first = earlier
        elif earlier.is_asserted and earlier.letters is not None:
            is_replaced = words.CORRECTION.search(text[earlier.end : first.end])
            if not is_replaced or words.UNDECIDED.search(text):
                return None
            break
        elif _leaves_doubt(text, earlier, last, multi_select):
            return None
    line = text[text.rfind("\n", 0, last.start) + 1 : last.start]
    called_right = {letter for letter, is_right in verdicts_in(line, options) if is_right}
    if multi_select and not called_right <= last.letters:
        return None
    return None if _is_undermined(text, last, options, multi_select) else last.letters


def _leaves_doubt(text: str, earlier: Statement, last: Statement, multi_select: bool) -> bool:
    """Return whether an earlier hypothetical or unreadable statement may still be meant."""
    between = text[earlier.end : last.start]
    if earlier.letters is None:
        earlier_letters = mentions(text[earlier.start : earlier.end])
        return (
            multi_select
            and "\n" not in between
            and not earlier_letters <= (last.letters or frozenset())
        )
    is_undecided = words.UNDECIDED.search(text) or words.HEDGE.search(between)
    return bool(is_undecided) and not words.CORRECTION.search(text, earlier.end)


def _is_undermined(text: str, last: Statement, options: Sequence[str], multi_select: bool) -> bool:
    """Return whether the text after the last statement extends, doubts or withdraws it."""
    answer, rest = last.letters or frozenset(), text[last.end :]
    parenthesis = re.search(r"\([^()]*\)$", text[last.start : last.end])
    if _QUALIFIED.match(rest) or (parenthesis and _QUALIFIED.match(parenthesis[0])):
        return True
    if words.CORRECTION.search(rest) or words.UNDECIDED.search(rest):
        return True
    if multi_select and _OPEN_ENDED_LIST.match(rest):
        return True
    if any(is_right != (letter in answer) for letter, is_right in verdicts_in(rest, options)):
        return True
    same_sentence = sentence_after(text, last.end)
    if mentions(same_sentence) - answer and not words.DENIAL.search(same_sentence):
        return True
    for number, sentence in enumerate(sentences(rest)):
        rivals = [
            option
            for letter, option in zip(OPTION_LETTERS, options, strict=False)
            if option and letter not in answer
        ]
        if _OBJECTION.match(sentence) and any(
            rival.lower() in sentence.lower() for rival in rivals
        ):
            return True
        for clause in re.split(r"[,;]|\bbut\b|但", sentence):
            mentioned, is_denied = mentions(clause), words.DENIAL.search(clause)
            is_rival = words.RIVAL.search(clause) or words.HEDGE.search(clause)
            is_added = multi_select and number < 4 and not _discusses_another_option(sentence, rest)
            # An option that is being explained is the subject of its clause, not the last word.
            is_subject = re.match(_EXPLANATION + LIST, sentence)
            is_offered = re.search(rf"(?:{LIST}) ?$", clause) and not is_subject
            if mentioned - answer and not is_denied and (is_rival or is_added or is_offered):
                return True
            if mentioned & answer and (is_denied or (multi_select and words.HEDGE.search(clause))):
                return True
    return False


def _discusses_another_option(sentence: str, rest: str) -> bool:
    """Return whether a sentence is about another option, and not one more item of the answer."""
    is_item = re.match(rf"\W*(?:and |和|以及)?{LIST}(?:$|[.):、(]|(?<=\)))", sentence)
    return not is_item or bool(re.match(r"[.。]?\n[^\n]{0,40}:\n", rest))


_COPULA = re.compile(r"\b(?:is|was):? |[是为]:? ?")
_INTRODUCTION = re.compile(r"\A(?:(?:Based on|According to|In|From) the \w+|根据图\w{0,2}), ?")
# The option must be a whole subject or complement: "acetate" is not asserted in "ethyl acetate".
_BEFORE_LABEL = r"(?:\b(?:is|was|are|were):? |[是为]:? ?)"
_BEFORE_NAME = rf"(?:{_BEFORE_LABEL}|\b(?:at|of|in|with|by|for|using|uses):? |用 ?)(?:the )?"
_AFTER_SUBJECT = re.compile(r" (?:is|was|has|gives|serves|acts) | ?[是为]")
_LABEL = re.compile(r"\d+[a-z]?|[IVX]+|[A-Za-z]")  # "the yield of 2" does not choose the option "2"
# Words that a sentence may add to those of the question.
_NEUTRAL_WORDS = """
    a an the this that it its is was are were has gives serves acts as at of in with by for using
    uses used run made formed done performed conducted carried out obtained shown reported given
    reaction product step figure scheme temperature time yield solvent answer correct option
"""
_NEUTRAL_CHARACTERS = "是为的了该这个此使用所反应答案正确中图"
_WORD = re.compile(r"[a-z0-9]+|[^\W_]", re.IGNORECASE)


def answer_from_texts(
    text: str, choices: Sequence[str], multi_select: bool
) -> frozenset[str] | None:
    """Read `Toluene`, or the one sentence `The solvent is (B) Toluene.`"""
    text = text.rstrip(".。")
    pairs = list(zip(OPTION_LETTERS, choices, strict=False))
    if matching := [letter for letter, choice in pairs if equals_option_text(text, choice)]:
        return frozenset(matching) if len(matching) == 1 else None
    if multi_select or len(sentences(text)) > 1:
        return None
    for copula in _COPULA.finditer(text):
        before, listed = text[: copula.start()], read_list(text, copula.end(), choices)
        if listed is None or listed.end < len(text) or mentions(before):
            continue
        doubts = words.HEDGE, words.DENIAL, words.REPORTED, words.CONTRAST
        named = {letter for letter, choice in pairs if choice and choice.lower() in text.lower()}
        # With its option's text beside it, the letter cannot be a compound's label.
        if named == listed.letters and not any(doubt.search(before) for doubt in doubts):
            return None if words.HEDGE.search(text) else listed.letters
    return None


def answer_from_sentence(text: str, choices: Sequence[str], question: str) -> frozenset[str] | None:
    """Read `Product 24 is made at 25 °C.`, which restates the question with one option's text.

    Apart from a few neutral words, any added word could deny or doubt that option.
    """
    text, question = _INTRODUCTION.sub("", text.rstrip(".。")), question.lower()
    pairs = zip(OPTION_LETTERS, choices, strict=False)
    remainders = [
        (letter, option, _sentence_without_option(text, option))
        for letter, option in pairs
        if option
    ]
    asserted = [(letter, option, rest) for letter, option, rest in remainders if rest is not None]
    if len(asserted) != 1:
        return None
    [(letter, choice, rest)] = asserted
    if _contains(question, choice) or any(_contains(rest, option) for _, option, _ in remainders):
        return None
    doubts = words.HEDGE, words.DENIAL, words.REPORTED, words.CONTRAST
    if (
        mentions(rest)
        or re.search(r"[,;!\n。]|\. ", rest)
        or any(doubt.search(rest) for doubt in doubts)
    ):
        return None
    allowed_words = {*_NEUTRAL_WORDS.split(), *_NEUTRAL_CHARACTERS, *_WORD.findall(question)}
    return frozenset(letter) if allowed_words.issuperset(_WORD.findall(rest.lower())) else None


def _sentence_without_option(text: str, choice: str) -> str | None:
    """Return the rest of a sentence that has this option as its subject, or at its end."""
    size = len(choice)
    before = _BEFORE_LABEL if _LABEL.fullmatch(choice) else _BEFORE_NAME
    if equals_option_text(text[-size:], choice) and re.search(f"{before}$", text[:-size]):
        return text[:-size]
    if equals_option_text(text[:size], choice) and _AFTER_SUBJECT.match(text, size):
        return text[size:]
    return None


def _contains(text: str, choice: str) -> bool:
    whole = rf"(?<![a-z0-9]){re.escape(choice)}(?![a-z0-9])"
    return re.search(whole, text, re.IGNORECASE) is not None


_RIGHT = r"(?:[✓✔✅] ?)?(?:(?i:correct|true|right)|正确)|对(?=的?(?:[,;。]|$))|符合题意|[✓✔✅√]"
_WRONG = (
    r"(?:[✗✘❌] ?)?(?:(?i:incorrect|wrong|false|not (?:correct|true))|错误|不正确)|"
    r"不对|错(?=[,;。]|$)|不符合题意|[✗✘❌]"
)
_EMPHASIS = r"(?:(?:both|all|also|therefore|thus|indeed|the(?: only)?) )?"
_NOUN = r"(?: (?:option|choice|statement|one)s?)?"
_CLAUSE_END = r"的?(?= ?(?:$|[.,;:。!(|\n]|[-–—]|because\b|since\b|as\b|and\b|while\b))"
_CLAIM = re.compile(
    rf"({LIST})(?: ?\([^()\n]{{1,80}}\))?(?: (?:is|are) {_EMPHASIS}| ?[均都也]?是?)"
    rf"(?:({_RIGHT})|{_WRONG}){_NOUN}{_CLAUSE_END}"
)
# A letter after any other word is that word's label, as in "ring A".
_BEFORE_SUBJECT = re.compile(
    r"(?:^|[,;:]|\b(?:only|so|thus|therefore|hence|both|and|but|while|that)|"
    r"只有|仅|因此|所以|故|而|但|剩下的|可知) ?$",
    re.IGNORECASE,
)
_ONLY = re.compile(r"(?:only|只有|仅|剩下的) ?$", re.IGNORECASE)
_LINE_LABEL = re.compile(
    rf"^\|? ?({ITEM})(?:(?<=\))| ?[.:、|(]| [-–—]|(?= ?[✓✔✅✗✘❌]))", re.MULTILINE
)
_LINE_VERDICT = re.compile(
    rf"(?:^|[.:。,(|→)–—-]|\b(?:this|it|statement|option) is|说法|该选项|故|(?=[✓✔✅✗✘❌])) ?"
    rf"(?:({_RIGHT})|{_WRONG})"
    r"(?:(?<=[✓✔✅✗✘❌])|(?= ?(?:$|[.,;:。!()|\n–—-]|because\b|[✓✔✅✗✘❌])))",
    re.IGNORECASE,
)
_ROW = re.compile(rf"^(?:({_RIGHT})|{_WRONG}): ?({LIST})[.。]?$", re.MULTILINE)


def verdicts_in(text: str, choices: Sequence[str]) -> Iterator[tuple[str, bool | None]]:
    """Yield (letter, is_right) for each option that is judged. `is_right` is None if in doubt."""
    for claim in _CLAIM.finditer(text):
        before = sentence_before(text, claim.start())
        if _BEFORE_SUBJECT.search(before) or claim[1].lower().startswith(("option", "选项")):
            clause = re.split(r"[,;]", before)[-1] if _ONLY.search(before) else before
            in_doubt = words.HEDGE.search(before + sentence_after(text, claim.end()))
            is_denied = words.DENIAL.search(re.split(r"[,;]", clause)[-1])
            is_certain = not (in_doubt or is_denied or words.REPORTED.search(before))
            for letter in letters_in(claim[1]):
                yield letter, bool(claim[2]) if is_certain else None
    for row in _ROW.finditer(text):
        yield from ((letter, bool(row[1])) for letter in letters_in(row[2]))
    labels = list(_LINE_LABEL.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    for label, end in zip(labels, ends, strict=False):
        option = read_list(text, label.start(1), choices)
        section = text[option.end if option else label.end() : end]
        verdicts = {bool(match[1]) for match in _LINE_VERDICT.finditer(section)}
        if verdicts:
            is_certain = len(verdicts) == 1 and not words.HEDGE.search(section)
            is_certain &= not re.search(r"\b(?:but|however)\b|但", section, re.IGNORECASE)
            for letter in letters_in(label[1]):
                yield letter, min(verdicts) if is_certain else None


def answer_from_verdicts(
    text: str, choices: Sequence[str], multi_select: bool
) -> frozenset[str] | None:
    """Return the options that the reply calls right, if its verdicts amount to a whole answer."""
    verdicts: dict[str, bool] = {}
    for letter, verdict in verdicts_in(text, choices):
        if verdict is None or verdicts.setdefault(letter, verdict) != verdict:
            return None
    right = frozenset(letter for letter, verdict in verdicts.items() if verdict)
    if set(OPTION_LETTERS) <= set(verdicts):
        if right:
            return right
        return frozenset(NONE_LETTER) if multi_select and not verdicts.get("E") else None
    # Some options have no verdict, so accept only a claim that is clearly the whole answer.
    for claim in _CLAIM.finditer(text):
        is_alone = mentions(text[: claim.start()] + text[claim.end() :]) <= right
        is_only = _ONLY.search(sentence_before(text, claim.start()))
        is_last = not text[claim.end() :].strip(".。") and "also" not in claim[0]
        is_whole = (
            not multi_select or is_only or (is_last and (len(right) > 1 or claim.start() == 0))
        )
        if letters_in(claim[1]) == right and ((is_only and is_last) or (is_alone and is_whole)):
            return right
    return None


MAX_REPLY_FILE_BYTES = 200_000_000


class _ReplyLine(BaseModel, coerce_numbers_to_str=True):
    task: QaTask
    reply: str | None
    choices: tuple[str, ...] | None = Field(None, max_length=len(OPTION_LETTERS) + 1)
    question: str | None = None


def extract_file(path: Path) -> list[str | None]:
    """Return the answer of each reply in a JSON Lines file, with None where it is not certain."""
    answers = []
    for _, line in json_lines(_ReplyLine, path, MAX_REPLY_FILE_BYTES):
        stem, options = split_options(line.question or "", line.choices or ())
        answers.append(extract_answer(line.task, line.reply or "", options, stem))
    return answers
