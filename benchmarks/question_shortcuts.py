"""Score generated questions by rules that never see the figure.

    python benchmarks/question_shortcuts.py [--seed S] [--count N]

A rule that cannot choose between options gets the share of a point that a guess among them would.
"""

import argparse
import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from functools import partial
from itertools import combinations

from rxneval.qa.generated import fdqa, sfqa
from rxneval.qa.sets.questions import LANGUAGES, OPTION_LETTERS, SFQA_TYPES

NUMBER = re.compile(r"−?\d+(?:\.\d+)?")


def likeness(options):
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
    for text, options, key, _ in rows(training, language):
        right[options[key]] += 1
        right_here[text, options[key]] += 1
        offered.update(options)

    def letter(index, _, options):
        return [place == index for place in range(len(options))]

    return {
        "longest": lambda _, options: [len(option) for option in options],
        "shortest": lambda _, options: [-len(option) for option in options],
        **{f"always {name}": partial(letter, i) for i, name in enumerate(OPTION_LETTERS)},
        "most like the others": lambda _, options: likeness(options),
        "largest number": lambda _, options: number_ranks(options),
        "middle number": lambda _, options: [-abs(rank - 1.5) for rank in number_ranks(options)],
        "most often right": lambda _, options: [right[option] for option in options],
        "best record when offered": lambda _, options: [
            (right[option] + 1) / (offered[option] + 4) for option in options
        ],
        "most often right for this wording": lambda text, options: [
            right_here[text, option] for option in options
        ],
    }


def rows(questions, language):
    for q in questions:
        options = [getattr(option, language) for option in q.options]
        yield getattr(q.text, language), options, OPTION_LETTERS.index(q.key), q.question_type


def shortcut_scores(questions, training, language):
    """Return per cent right, by rule and then by type. The key "all" is the overall score."""
    scores = {}
    for name, rule in rules(training, language).items():
        credit = defaultdict(list)
        for text, options, key, question_type in rows(questions, language):
            values = rule(text, options)
            share = (values[key] == max(values)) / values.count(max(values))
            credit["all"].append(share)
            credit[question_type].append(share)
        scores[name] = {group: 100 * sum(each) / len(each) for group, each in credit.items()}
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=6000)
    arguments = parser.parse_args()
    questions = sfqa.plan_questions(arguments.seed, arguments.count)
    training = sfqa.plan_questions(arguments.seed + 1, arguments.count)
    for language in LANGUAGES:
        print(f"\nSF-QA, {language}, {len(questions)} questions: all, then", ", ".join(SFQA_TYPES))
        for name, score in shortcut_scores(questions, training, language).items():
            print(f"{name:<36}", *(f"{score[group]:5.1f}" for group in ("all", *SFQA_TYPES)))
    articles = fdqa.plan_articles(arguments.seed, min(arguments.count, 1525))
    keys = Counter(question.key for _, asked in articles for question in asked)
    key, count = keys.most_common(1)[0]
    print(f"\nFD-QA, {keys.total()} questions: always {key} scores {count / keys.total():.1%}.")


if __name__ == "__main__":
    main()
