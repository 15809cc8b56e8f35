"""Score generated questions by rules that never see the figure, or see only its text.

    python benchmarks/question_shortcuts.py [--seed S] [--count N] [--reactions TABLE]

A rule that cannot choose between options gets the expected score of a guess among them.
The text is what a PDF reader would copy: captions, conditions and tables, but no structures.
"""

import argparse
import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from statistics import median
from unittest.mock import patch

from rdkit import Chem

from rxneval.qa.generated import fdqa, sfqa
from rxneval.qa.generated.drawing import boxes, figures
from rxneval.qa.generated.panels.from_table import TableQuestions
from rxneval.qa.generated.panels.table import ReactionTable
from rxneval.qa.generated.sets import artwork
from rxneval.qa.sets.questions import LANGUAGES, OPTION_LETTERS, SFQA_TYPES

NUMBER = re.compile(r"−?\d+(?:\.\d+)?")
WORD = re.compile(r"[^\s,;:%]+")
TEXT_RULES = "occurs in the figure's text", "most often in the figure's text"


@cache
def printed_words(figure):
    def blank(*_, **__):  # drawing the molecules would take fifty times as long
        return boxes.space(30, 20)

    with patch.object(figures, "molecule", blank):
        marks = artwork(figure.content).framed(figure.number).marks
    return Counter(WORD.findall(re.sub("</?[bi]>", "", " ".join(m.text or "" for m in marks))))


def in_figure(question, count_each):
    """For each English option, the mean of a score for each of its words."""
    printed = printed_words(question.figure)
    options = (WORD.findall(option.en) for option in question.options)
    return [sum(count_each(printed[word]) for word in words) / len(words) for words in options]


def similarities(options):
    totals = [0.0] * 4
    for i, j in combinations(range(4), 2):
        ratio = SequenceMatcher(None, *sorted((options[i], options[j]))).ratio()
        totals[i] += ratio
        totals[j] += ratio
    return [round(total, 6) for total in totals]


def number_ranks(options):
    """Each option's place among the four by its numbers, from 0 to 3; ties share their places."""
    values = [[float(n.replace("−", "-")) for n in NUMBER.findall(text)] for text in options]
    return [sum(v < value for v in values) + (values.count(value) - 1) / 2 for value in values]


def rules(training, language):
    """Each rule gives every option a score, and picks the highest."""
    right, offered, right_here = Counter(), Counter(), Counter()
    for q, options, key in rows(training, language):
        right[options[key]] += 1
        right_here[q.text, options[key]] += 1
        offered.update(options)

    def letter(index, _, options):
        return [place == index for place in range(len(options))]

    return {
        "longest": lambda _, options: [len(option) for option in options],
        "shortest": lambda _, options: [-len(option) for option in options],
        **{f"always {name}": partial(letter, i) for i, name in enumerate(OPTION_LETTERS)},
        "most like the others": lambda _, options: similarities(options),
        "largest number": lambda _, options: number_ranks(options),
        "middle number": lambda _, options: [-abs(rank - 1.5) for rank in number_ranks(options)],
        "most often right": lambda _, options: [right[option] for option in options],
        "best record when offered": lambda _, options: [
            (right[option] + 1) / (offered[option] + 4) for option in options
        ],
        "most often right for this wording": lambda q, options: [
            right_here[q.text, option] for option in options
        ],
        TEXT_RULES[0]: lambda q, _: in_figure(q, bool),
        TEXT_RULES[1]: lambda q, _: in_figure(q, int),
    }


def rows(questions, language):
    for q in questions:
        options = [getattr(option, language) for option in q.options]
        yield q, options, OPTION_LETTERS.index(q.key)


def shortcut_scores(questions, training, language):
    """Return per cent right, by rule and then by type. The key "all" is the overall score."""
    scores = {}
    for name, rule in rules(training, language).items():
        credit = defaultdict(list)
        for q, options, key in rows(questions, language):
            values = rule(q, options)
            share = (values[key] == max(values)) / values.count(max(values))
            credit["all"].append(share)
            credit[q.question_type].append(share)
        scores[name] = {
            group: 100 * sum(credits) / len(credits) for group, credits in credit.items()
        }
    return scores


def structure_figures(questions):
    """Return the median heavy atoms of structure questions, and the share on stereo alone."""
    sizes, on_stereo = [], []
    for q in questions:
        if q.question_type != "Structure Recognition":
            continue
        smiles, _, labels = zip(
            *(option.en.partition("<sep>") for option in q.options), strict=True
        )
        mols = [Chem.MolFromSmiles(text) for text in smiles]
        sizes.append(mols[OPTION_LETTERS.index(q.key)].GetNumHeavyAtoms())
        flat = {Chem.MolToSmiles(mol, isomericSmiles=False) for mol in mols}
        on_stereo.append(len(flat) == len(set(labels)) == 1)
    return median(sizes), sum(on_stereo) / len(on_stereo)


def planned(arguments):
    """Return the questions to score, and others to learn from."""
    seed, count = arguments.seed, arguments.count
    if not arguments.reactions:
        return sfqa.plan_questions(seed, count), sfqa.plan_questions(seed + 1, count // 3)
    # One pass through a table uses each reaction once, so none is learnt and then scored.
    both = TableQuestions(ReactionTable(arguments.reactions), seed, artwork).first(count * 5 // 4)
    return both[:count], both[count:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=15_000)
    parser.add_argument("--reactions", type=Path)
    arguments = parser.parse_args()
    questions, training = planned(arguments)
    sizes = Counter(question.question_type for question in questions)
    types = [name for name in SFQA_TYPES if sizes[name]]
    for language in LANGUAGES:
        print(f"\nSF-QA, {language}: all, then", ", ".join(f"{t} ({sizes[t]})" for t in types))
        for name, score in shortcut_scores(questions, training, language).items():
            print(f"{name:<36}", *(f"{score[group]:5.1f}" for group in ("all", *types)))
    atoms, share = structure_figures(questions)
    print(f"\nStructure questions: median {atoms:g} heavy atoms; {share:.0%} on stereo alone.")
    if not arguments.reactions:
        asked = [q for _, own in fdqa.plan_articles(arguments.seed, 1525) for q in own]
        for name in ("key", "subject"):
            value, count = Counter(getattr(q, name) for q in asked).most_common(1)[0]
            print(f"FD-QA: the most common {name}, {value}, has {count / len(asked):.1%}.")


if __name__ == "__main__":
    main()
