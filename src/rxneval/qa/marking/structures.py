"""Reading the structure that a model wrote, and comparing it with the correct one."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from rdkit import Chem, rdBase

from rxneval.qa.esmiles import MAX_CHARACTERS, SEPARATOR, parse_esmiles, write_esmiles
from rxneval.qa.structures import SMILES_TOKENS, identity, is_formula

StructureMistake = Literal["wrong_answer", "wrong_stereochemistry", "invalid_structure"]

LABEL = re.compile(r"(<[arc]>\d+:)(<dum>|[^\s<>]+)")
_MAX_REPLY_CHARACTERS = 50_000
_ALKALI_METALS = Chem.MolFromSmarts("[Li,Na,K,Rb,Cs]")
_MARKUP = (
    (r"\s*(<sep>)[ \t]*|(?<=</[arc]>)[ \t]+(?=<[arc]>)", r"\1"),
    (r"\\boxed\b|<answer>|<\|begin_of_box\|>", " Answer: "),
    (r"```[a-z]*\n|</?(?:answer|e?-?smiles|code|b)>|<\|end_of_box\|>", "\n"),
    (r"\\(?:text|math)[a-z]*(?=\{)|\\[()](?!\S*=)|(?<!\S)\\[\[\]](?!\S)", " "),
    (r"\\\[([^\[\]\s]*)\\\]", r"[\1]"),  # Markdown's escapes
    (r"\\+(?=#)|\\(?=\\)", ""),  # LaTeX's and JSON's
    (r"(?i)(?<=smiles)[:=]|(?<=answer):", ": "),
)
# A label may be in any script. Everything else is ASCII, without quotes and braces.
_WORD = re.compile(r"""(?:<[arc]>\d+:[^\s<>]+</[arc]>|(?![`"{}$,;])[!-~])+""")
_ANSWER_MARK = re.compile(
    r"\banswer\W{0,3}(?:is\b|:)|\bfinal (?:E-)?SMILES\b|答案\W{0,3}[是为:：]", re.IGNORECASE
)
_DENIAL = re.compile(r"\b(?:not|cannot|unable|wrong|incorrect)\b|n['’]t\b|不是|无法|不对", re.I)
_BOND_NAME = re.compile(r"[A-Z]\(?\d*\)?[-=#][A-Z]\(?\d*\)?")  # C=O or C1-C2


def find_structures(text: str) -> list[str]:
    """Return the different structures in a text, valid or not, each as it is first spelled."""
    words = _words(text)
    structures = [word for word in words if _looks_like_smiles(word)]
    if not structures:  # such as CO, which is a structure only where there is no better one
        is_alone = len(words) == 1
        structures = [word for word in words if (is_alone or len(word) > 1) and identity(word)[0]]
    spellings: dict[str, str] = {}
    for word in structures:
        spellings.setdefault(identity(word)[0] or word, word)
    return list(spellings.values())


def stated_structures(reply: str, question: str, is_cut_off: bool) -> list[str] | None:
    """Return the structure that a reply gives as its answer, without using the correct one.

    Args:
        reply: The text outside any thinking tags.
        question: The question, whose own structures the reply may repeat.
        is_cut_off: Whether the output limit ended the reply.

    Returns:
        A list of one structure, an empty list if there is none, or None if a judge must decide.
    """
    if len(reply) > _MAX_REPLY_CHARACTERS:
        return None
    text = _without_markup(reply)
    if is_cut_off:  # the last word may be half a structure
        text = text[: max(map(text.rfind, " \n")) + 1]
    *before, stated = _ANSWER_MARK.split(text)
    if is_cut_off and not before and len(_words(text.partition("\n")[0])) != 1:
        return []  # it was still reasoning
    structures = find_structures(stated)
    if before and not structures:
        return None if find_structures(text) else []
    if len(structures) > 1:
        in_question = {identity(structure)[0] for structure in find_structures(question)} - {None}
        new = [structure for structure in structures if identity(structure)[0] not in in_question]
        if new:
            structures = new
    if not structures:
        words = _words(stated)
        is_attempt = len(words) == 1 and re.search(
            r"[\d(=\[]", words[0]
        )  # a formula, or bad SMILES
        return words if is_attempt else []
    if len(structures) > 1 or _DENIAL.search(stated):
        return None
    return structures


def is_in_reply(structure: str, reply: str) -> bool:
    """Return whether the reply has this exact word. A judge may not correct or complete it."""
    return structure in _words(reply)


def mistake_in(written: str, correct: str) -> StructureMistake | None:
    """Return how a written structure differs from the correct one, or None if it does not."""
    if not identity(written)[0]:
        return "invalid_structure"
    if is_same_molecule(written, correct):
        return None
    if is_same_molecule(_without_stereo(written), _without_stereo(correct)):
        return "wrong_stereochemistry"
    return "wrong_answer"


def is_same_molecule(first: str, second: str) -> bool:
    """Return whether two structures are the same molecule.

    Tautomers are different. Atom maps, and how a sulfoxide, azide or salt is written, are ignored.
    """
    return not _identifiers(first).isdisjoint(_identifiers(second))


def plain_label(label: str) -> str:
    """Return one spelling for R[1], R1, R¹ and R^1, and one for R′ and R'."""
    return re.sub(r"[\[\]^_{}]", "", unicodedata.normalize("NFKC", label)).replace("′", "'")


@lru_cache(maxsize=4096)
def _identifiers(structure: str) -> frozenset[str]:
    relabelled = LABEL.sub(lambda match: match[1] + plain_label(match[2]), structure)
    if not identity(relabelled)[0]:
        return frozenset()
    parsed = parse_esmiles(relabelled)
    for atom in parsed.mol.GetAtoms():
        atom.SetAtomMapNum(0)
    key = identity(write_esmiles(parsed))[0] or structure
    if re.search(r"[*| ]|@[A-Z]{2}", key):  # InChI has no variable groups, and no shapes of metals
        return frozenset([key])
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(key)
        # Bonds to metals count, except in a salt such as CO[Na].
        options = "/FixedH" if mol and mol.HasSubstructMatch(_ALKALI_METALS) else "/FixedH /RecMet"
        inchi = Chem.MolToInchi(mol, options=options) if mol else ""
        return frozenset([key, inchi or key])


def _without_stereo(structure: str) -> str:
    smiles, separator, records = structure.partition(SEPARATOR)
    return re.sub(r"@+(?:(?:TH|AL|SP|TB|OH)\d+)?|[/\\]", "", smiles) + separator + records


def _without_markup(text: str) -> str:
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text)
    return text


def _words(text: str) -> list[str]:
    words = (_strip_punctuation(word) for word in _WORD.findall(_without_markup(text)))
    return [word for word in words if word]


def _strip_punctuation(word: str) -> str:
    """Take off punctuation and emphasis. A star or a bracket may be part of the structure."""
    word = word[: 2 * MAX_CHARACTERS]
    while True:
        bare = word.strip("'.:?!_")
        if bare.startswith("**") or bare.endswith("**"):
            bare = bare.removeprefix("**").removesuffix("**")
        elif bare.startswith("("):  # no SMILES starts with a branch
            bare = bare[1:].removesuffix(")") if bare.count(")") >= bare.count("(") else bare[1:]
        elif bare.endswith(")") and bare.count(")") > bare.count("("):
            bare = bare[:-1]
        elif len(bare) > 2 and bare[0] == bare[-1] == "*":
            bare = bare[1:-1]
        if bare == word:
            return word
        word = bare


def _looks_like_smiles(word: str) -> bool:
    if SEPARATOR in word:
        return True
    if not SMILES_TOKENS.fullmatch(word.replace(">", "")) or _BOND_NAME.fullmatch(word):
        return False
    if not re.search("[Cc]", word) or re.match(r"[-\d]", word) or is_formula(word):
        return False
    if "CC" in word:
        return True
    return len(word) > 3 and bool(re.search(r"[\d(=#\[]", word) or identity(word)[0])
