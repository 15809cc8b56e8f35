"""The checks on one question, and for duplicates.

Do not reword the messages. A reviewer's overruling is stored with the message that it applies to,
and the proposing model is shown them.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations

from rxneval.authoring.audit.subjects import Check, Finding, LanguageVersion, Subject, plain
from rxneval.authoring.content import ENGLISH_WORD
from rxneval.authoring.history import QuestionHistory
from rxneval.authoring.wording import depends_on_order
from rxneval.qa.sets.questions import LANGUAGE_NAMES, LANGUAGES, OPTION_LETTERS, Language, key_fault
from rxneval.qa.structures import identity, structures_in

_LENGTH_RATIO = 1.5
_LENGTH_CHARACTERS = {"en": 15, "zh": 8}  # a smaller difference is not noticeable
_DUPLICATE_SIMILARITY = 0.85
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
# K2CO3, DMF or tBuOK, and the metals of a catalyst
_FORMULA = re.compile(
    r"\b(?:[a-z]?[A-Z][a-z]*[A-Z\d]\w*|Li|Na|Cs|Mg|Zn|Fe|Co|Ni|Cu|Ru|Rh|Pd|Ag|Ir|Pt|Au)\b", re.ASCII
)
_LARGEST_SPELLED_NUMBER = 12  # "two" and "second" may be translated with a digit


def _error(check: Check, message: str, options: str = "") -> Finding:
    return Finding(check=check, severity="error", message=message, options=options)


def _warning(check: Check, message: str, options: str = "") -> Finding:
    return Finding(check=check, severity="warning", message=message, options=options)


def check_question(subject: Subject, languages: Collection[Language]) -> list[Finding]:
    """Return a question's findings, each once. `languages` are those that it should have."""
    findings = [_error("incomplete", fault) for fault in subject.faults]
    findings += [_warning("incomplete", doubt) for doubt in subject.doubts]
    if not subject.versions:
        findings.append(_error("incomplete", "The question has no text."))
    for language, version in subject.versions.items():
        if key_fault(subject.task, version.key):
            findings.append(_error("incomplete", "Exactly one option must be right."))
        findings += [*_check_options(version, language), *_check_length(version, language)]
    missing = [
        LANGUAGE_NAMES[language] for language in languages if language not in subject.versions
    ]
    if subject.versions and missing:
        findings.append(_warning("languages", f"It has no {missing[0]} version."))
    if len(subject.versions) > 1:
        english, chinese = subject.versions["en"], subject.versions["zh"]
        compared = list(_compare_languages(english, chinese, is_draft=subject.history is not None))
        reported_options = {finding.options for finding in compared}
        edits = _one_sided_edits(subject.history) if subject.history else ()
        findings += [
            *compared,
            *(finding for finding in edits if finding.options not in reported_options),
        ]
    return [
        finding.model_copy(update={"question": subject.name}) for finding in dict.fromkeys(findings)
    ]


def open_errors(subject: Subject, languages: Collection[Language]) -> list[str]:
    """Return the messages of a question's errors that no reviewer has overruled."""
    errors = (
        finding for finding in check_question(subject, languages) if finding.severity == "error"
    )
    return [finding.message for finding in errors if not subject.overruled_by(finding)]


def _check_options(version: LanguageVersion, language: Language) -> Iterator[Finding]:
    if not version.choices:
        yield _warning("incomplete", "The options A to D cannot be found in the question.")
    for structure in structures_in(version.stem):
        if fault := identity(structure)[1]:
            yield _warning("invalid_structure", f"In the question: {fault}")
    lettered = list(zip(OPTION_LETTERS, version.choices, strict=False))
    if empty := "".join(letter for letter, choice in lettered if not choice.meaning):
        yield _error(
            "incomplete", f"No {LANGUAGE_NAMES[language]} text in {', '.join(empty)}.", empty
        )
    for letter, choice in lettered:
        for structure in choice.structures:
            if fault := identity(structure)[1]:
                yield _error("invalid_structure", f"Option {letter}: {fault}", letter)
    for (a, first), (b, second) in combinations(lettered, 2):
        if first.meaning and first.meaning == second.meaning:
            what = "text"
            if first.structures:
                what = "molecule"
            elif first.picture:
                what = "picture"
            yield _error("same_options", f"Options {a} and {b} are the same {what}.", a + b)
    if depends_on_order(choice.text for choice in version.choices):
        yield _warning("order", "An option refers to the others, so they cannot be shuffled.")


def _check_length(version: LanguageVersion, language: Language) -> Iterator[Finding]:
    right = [choice.length or 0 for choice in version.right]
    lettered = zip(OPTION_LETTERS, version.choices, strict=False)
    wrong = [choice.length or 0 for letter, choice in lettered if letter not in version.key]
    if not right or not wrong or not all(right + wrong):
        return
    for word, long, short in (
        ("longer", min(right), max(wrong)),
        ("shorter", min(wrong), max(right)),
    ):
        if long >= _LENGTH_RATIO * short and long - short >= _LENGTH_CHARACTERS[language]:
            message = f"In {LANGUAGE_NAMES[language]}, what is right is much {word} than the rest."
            yield _warning("length", message, version.key)


def _compare_languages(
    english: LanguageVersion, chinese: LanguageVersion, is_draft: bool
) -> Iterator[Finding]:
    """Compare the two languages. A contradiction is an error in a draft, where it can be fixed."""
    contradiction = _error if is_draft else _warning

    def differences(what: str, en: str, zh: str, letter: str = "") -> Iterator[Finding]:
        only_en, only_zh = _differing_formulas(en, zh) or _differing_numbers(en, zh)
        if only_en or only_zh:
            listed = [", ".join(terms) or "nothing" for terms in (only_en, only_zh)]
            message = f"{what} has {listed[0]} in English where the Chinese has {listed[1]}."
            make_finding = contradiction if only_en and only_zh else _warning
            yield make_finding("languages", message, letter)

    if english.key != chinese.key:
        yield _error("languages", f"The key is {english.key} in English, {chinese.key} in Chinese.")
    if english.cluster != chinese.cluster:
        yield _error("languages", "The two languages are about different figures or articles.")
    if english.question_type != chinese.question_type:
        yield _warning("languages", "The two languages give it different types.")
    if not _CHINESE.search(chinese.stem) or _CHINESE.search(english.stem):
        yield _warning("languages", "The question is not translated.")
    yield from differences("The question", english.stem, chinese.stem)
    for letter, en, zh in zip(OPTION_LETTERS, english.choices, chinese.choices, strict=False):
        keys = [[identity(structure)[0] for structure in choice.structures] for choice in (en, zh)]
        if keys[0] != keys[1] and en.meaning and zh.meaning:
            yield contradiction("languages", f"Option {letter} differs in its structure.", letter)
        elif is_draft and _is_left_in_english(en.text, zh.text):
            yield _warning("languages", f"Option {letter} is not translated.", letter)
        elif zh.text and en.text:
            yield from differences(f"Option {letter}", en.text, zh.text, letter)


def _is_left_in_english(english: str, chinese: str) -> bool:
    return (
        english == chinese and not _CHINESE.search(chinese) and bool(ENGLISH_WORD.search(english))
    )


def _one_sided_edits(history: QuestionHistory) -> Iterator[Finding]:
    """Find what changed in one language only, since it was proposed or last accepted."""
    current = history.latest.content
    agreed = [
        revision.content
        for revision in history.revisions
        if revision.action in ("propose", "accept")
    ]
    for before in agreed[:1] + agreed[-1:]:
        pairs = zip((before.text, *before.options), (current.text, *current.options), strict=True)
        for letter, (old, new) in zip(("", *OPTION_LETTERS), pairs, strict=True):
            changed = [
                language
                for language in LANGUAGES
                if plain(old.of(language)) != plain(new.of(language))
            ]
            if len(changed) != 1 or not all(
                words.of(language) for words in (old, new) for language in LANGUAGES
            ):
                continue
            [unchanged] = set(LANGUAGES) - set(changed)
            edited, other = LANGUAGE_NAMES[changed[0]], LANGUAGE_NAMES[unchanged]
            if letter:
                became = f"Option {letter} became “{new.of(changed[0])}” in {edited}"
                yield _error("languages", f"{became}, but is still “{new.of(unchanged)}”.", letter)
            else:
                yield _warning("languages", f"The question changed in {edited}, not in {other}.")


def numbers_in(text: str) -> set[str]:
    """Numbers with their signs, compound labels such as 3a, and stereodescriptors."""
    text = re.sub(r"<[0-9a-f]{64}>", "", unicodedata.normalize("NFKC", text))
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", re.sub(r"[‐-―−]", "-", text))
    number = r"(?:(?<![\w)\]%,'′-])-)?\d+(?:\.\d+)?(?:(?![ghs])[a-z](?![a-z]))?"
    return set(re.findall(rf"{number}|\([RSEZ]\)", text, re.ASCII))


def _differing_formulas(english: str, chinese: str) -> tuple[list[str], list[str]] | None:
    """Return the formulas that only the English and only the Chinese has, if both have some.

    A formula in just one language does not count, because a translation may spell it out.
    """
    texts = [unicodedata.normalize("NFKC", text) for text in (english, chinese)]
    en, zh = (set(_FORMULA.findall(text)) for text in texts)
    only_en = sorted(word for word in en - zh if word.removesuffix("s") not in zh)
    only_zh = sorted(word for word in zh - en if f"{word}s" not in en)
    return (only_en, only_zh) if only_en and only_zh else None


def _differing_numbers(english: str, chinese: str) -> tuple[list[str], list[str]]:
    en, zh = numbers_in(english), numbers_in(chinese)
    unsigned = [{number.lstrip("-") for number in numbers} for numbers in (en, zh)]
    if re.search(r"[\u4e00-\u9fff][-−–]\d", chinese):  # a locant's hyphen, or a minus
        en, zh = unsigned
    only_en, only_zh = sorted(en - zh), sorted(zh - en)
    are_small = all(
        number.isdigit() and int(number[:4]) <= _LARGEST_SPELLED_NUMBER for number in en ^ zh
    )
    return ([], []) if are_small and not (only_en and only_zh) else (only_en, only_zh)


def find_duplicates(subjects: Sequence[Subject]) -> Iterator[Finding]:
    """Yield a warning for each question that repeats an earlier one on the same figure."""
    groups: dict[object, list[tuple[Subject, LanguageVersion]]] = defaultdict(list)
    for subject in subjects:
        if not subject.versions:
            continue
        version = next(iter(subject.versions.values()))
        options = frozenset(choice.meaning for choice in version.choices)
        answer = frozenset(choice.meaning for choice in version.right) or options
        asked = version.cluster, frozenset(numbers_in(version.stem))
        same_answer = groups[subject.task, asked, answer]
        same_words = groups[subject.task, version.cluster, plain(version.stem), options]
        alike = (
            other
            for other, other_version in same_answer
            if _are_worded_alike(other_version.stem, version.stem)
        )
        if earlier := next(alike, None):
            message = f"It repeats {earlier.name}."
            yield _warning("duplicate", message).model_copy(update={"question": subject.name})
        elif same_words:
            message = f"It repeats {same_words[0][0].name}, but with another answer."
            yield _warning("duplicate", message).model_copy(update={"question": subject.name})
        same_answer.append((subject, version))
        same_words.append((subject, version))


def _are_worded_alike(first: str, second: str) -> bool:
    return (
        SequenceMatcher(None, plain(first), plain(second), False).ratio() >= _DUPLICATE_SIMILARITY
    )
