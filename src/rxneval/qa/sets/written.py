"""The questions that `--written` can ask: without their options, and with a structure as the key.

A question is left out in case of doubt, since a right answer would otherwise be scored wrong.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rdkit import Chem

from rxneval.qa.esmiles import GROUPS, SEPARATOR, parse_esmiles
from rxneval.qa.marking.structures import LABEL, find_structures, is_same_molecule, plain_label
from rxneval.qa.sets.questions import OPTION_LETTERS, Question
from rxneval.qa.structures import identity

NOT_STRUCTURES = "its options are not all structures"
NEEDS_OPTIONS = "it refers to its options"
NOT_UNIQUE = "more than one structure may be right"
BAD_KEY = "its correct structure cannot be compared"

_CARBON_SKELETON = Chem.MolFromSmarts("*~[#6]~[#6]")
_VARIABLE = re.compile(
    r"(?:R|Rf|Ar|HetAr|Het|Alk|Nu|PG|LG|EWG|EDG|FG|[AEGLMQWXYZ])(?:\d*[a-z]?|F)'*"
)
_ABOUT_OPTIONS = re.compile(
    r"\b(?:the following|of these|of those|among|listed|options?|choices?|candidates)\b"
    r"(?! (?:figure|scheme|reaction|image|table|route|conditions)s?\b)"
    r"|\b(?:these|those) (?:\w+ )?(?:SMILES|E-SMILES|structures|compounds|molecules)\b"
    r"|(?<!figure )(?<!scheme )(?<!reaction )(?<!image )\bbelow\b"
    r"|(?:下列|以下|下面|下述)(?!图|反应)|选项|这些|哪一?项",
    re.IGNORECASE,
)
# Wording with no unique answer: a negation, a comparison, or "a possible starting material".
_OPEN_ENDED = re.compile(
    r"\b(?:not|cannot|never|except|incorrect(?:ly)?|wrong|invalid|could|can|may|might|possible"
    r"|one of|any|example|backwards|retrosynthe\w+|closest|similar)\b|n['’]t\b"
    r"|\b(?:is|are|of|for|represents?|to|shows?|depicts?) an? (?!yield)"
    r"|\bwhich (?:\w+ )?(?:is|was) the (?:most|least|more|less|best|worst|\w+est)\b"
    r"|不是|不能|不会|不属于|不正确|错误|没有|除了|可能|可以|之一|一种|逆推|逆合成|最接近",
    re.IGNORECASE,
)
# Wording that asks for one definite thing: "the", "it" or a label, or in Chinese, "what is".
_DEFINITE = re.compile(
    r"\b(?:is|was|['’]s|represents?|corresponds? to|depicts|describes|shows|matches|encodes"
    r"|identify|give|write|determine|provide) "
    r"(?:the\b|it\b|its\b|(?:[a-z]+ )?\(?(?:\d|(?-i:[A-Z]{1,4}\d*)\b))"
    r"|\b(?:SMILES|structure) (?:\w+ )?(?:of|for)\b"
    r"|\b(?:product|intermediate) (?:is|was) (?:formed|obtained|made) (?:from|in step|in entry)\b"
    r"|SMILES.{0,12}[是为]|结构.{0,4}[是为]|是什么|哪.{0,8}SMILES|写出",
    re.IGNORECASE,
)
_SENTENCE_BREAK = re.compile(r"(?<=[a-z\d)][.?] )(?=[A-Z])|(?<=[。？])(?=.)")


def written_questions(
    questions: Sequence[Question],
) -> tuple[dict[str, Question], dict[str, int]]:
    """Return the usable SF-QA questions by id, and the number of rows left out for each reason.

    A row is used in all of its languages or in none, so that the languages stay comparable.
    """
    rows: dict[int, list[Question]] = defaultdict(list)
    for question in questions:
        rows[question.row].append(question)
    usable = {}
    left_out: Counter[str] = Counter()
    for row in rows.values():
        reasons = [reason for reason in map(_reason_to_leave_out, row) if reason]
        if reasons:
            left_out[reasons[0]] += 1
            continue
        for question in row:
            key = _option_structures(question)[OPTION_LETTERS.index(question.key)]
            usable[question.id] = replace(question, choices=(), key=key, is_written=True)
    return usable, dict(left_out)


def _reason_to_leave_out(question: Question) -> str | None:
    structures = [] if question.flaw else _option_structures(question)
    if not structures:
        return NOT_STRUCTURES
    key = structures.pop(OPTION_LETTERS.index(question.key))
    if not identity(key)[0] or not all(map(_is_known_label, LABEL.findall(key))):
        return BAD_KEY
    if _ABOUT_OPTIONS.search(question.text):
        return NEEDS_OPTIONS
    # Earlier sentences only set the scene, as in "Intermediate 7 is not drawn."
    sentences = _SENTENCE_BREAK.split(question.text.strip())
    question_sentences = (
        " ".join(each for each in sentences if re.search("[?？]", each)) or question.text
    )
    if _OPEN_ENDED.search(question_sentences) or not _DEFINITE.search(question_sentences):
        return NOT_UNIQUE
    # If two options are the same molecule, the question is about how it is written.
    return NEEDS_OPTIONS if any(is_same_molecule(key, other) for other in structures) else None


def _option_structures(question: Question) -> list[str]:
    """Return each option's structure, or an empty list if the options differ in anything else."""
    structures, surroundings = [], set()
    for option in question.choices:
        in_option = find_structures(option)
        if len(in_option) != 1:
            return []
        structures.append(in_option[0])
        rest = "".join(option.split()).replace(in_option[0], "")
        surroundings.add("".join(re.findall(r"\w", rest)))
    # NBS, CO and the labels B and C are valid SMILES too.
    are_structures = "SMILES" in question.text.upper() or any(
        map(_is_surely_a_structure, structures)
    )
    return structures if are_structures and len(surroundings) == 1 else []


def _is_surely_a_structure(text: str) -> bool:
    if SEPARATOR in text:
        return True
    return bool(identity(text)[0]) and parse_esmiles(text).mol.HasSubstructMatch(_CARBON_SKELETON)


def _is_known_label(record: tuple[str, str]) -> bool:
    """Return whether a label can be compared: a variable, or an abbreviation that we expand."""
    label = plain_label(record[1])
    return label in GROUPS or label == "<dum>" or _VARIABLE.fullmatch(label) is not None
