import hashlib
import re
import runpy
from collections import Counter
from itertools import chain, pairwise
from pathlib import Path
from random import Random

import pytest
from rdkit import Chem

from rxneval.qa.esmiles import structure_key
from rxneval.qa.generated import GENERATOR_VERSION, fdqa, prose, sfqa
from rxneval.qa.generated.article import plan_article
from rxneval.qa.generated.library import reactions
from rxneval.qa.generated.molecules import notation
from rxneval.qa.generated.sets import artwork
from rxneval.qa.sets.questions import SFQA_TYPES

BENCHMARK = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "question_shortcuts.py"))
PAPER_COUNTS = dict(zip(SFQA_TYPES, (568, 252, 296, 216, 59, 134), strict=True))


@pytest.fixture(scope="module")
def questions():
    return sfqa.plan_questions(11, 4000)


@pytest.fixture(scope="module")
def articles():
    # With 500 questions, fair answers put one of the 16 above 10% for under 1% of seeds.
    return list(fdqa.plan_articles(11, 500))


def answer(question):
    return question.options["ABCD".index(question.key)].en


def asked(questions, template, limit=12):
    found = [question for question in questions if question.template == template][:limit]
    assert len(found) == limit
    return found


def printed_rows(question):
    """Read a table back from the text that is drawn, by where each piece lies."""
    lines = {}
    for mark in artwork(question.figure.content).body.marks:
        if mark.text:
            lines.setdefault(round(mark.y), []).append(re.sub("</?[bi]>", "", mark.text))
    table = [lines[y] for y in sorted(lines)]
    head = next(place for place, line in enumerate(table) if line[0] == "entry")
    return {line[0]: dict(zip(table[head], line, strict=True)) for line in table[head + 1 :]}


def test_no_rule_that_ignores_the_figure_or_reads_only_its_text_beats_chance(questions):
    questions = questions[:2500]
    scores = BENCHMARK["shortcut_scores"](questions, sfqa.plan_questions(12, 500), "en")
    sizes = Counter(question.question_type for question in questions) | {"all": len(questions)}
    for rule, score in scores.items():
        # A fact is there to be read off.
        exempt = ("all", "Fact Extraction") if rule in BENCHMARK["TEXT_RULES"] else ()
        for group in score.keys() - exempt:
            standard_error = 100 * (0.25 * 0.75 / sizes[group]) ** 0.5
            assert score[group] == pytest.approx(25, abs=3.3 * standard_error), (rule, group)


def test_structure_questions_are_large_and_mostly_about_stereochemistry(questions):
    heavy_atoms, on_stereo_alone = BENCHMARK["structure_figures"](questions)
    assert heavy_atoms >= 25
    assert on_stereo_alone >= 0.5


def test_every_reagent_that_a_role_question_offers_is_in_the_figure(questions):
    for template in ("reagent_in_entry", "reagent_for_product"):
        for question in asked(questions, template, 50):
            assert BENCHMARK["in_figure"](question, bool) == [1] * 4


def test_a_yield_moves_gently_with_the_temperature_and_falls_on_both_sides(questions):
    tables = {q.figure for q in questions if "table" in q.figure.kind}
    for table in (each.content for each in tables if "temperature" in each.content.factors):
        rows = table.series("temperature")
        degrees = [float(r.conditions["temperature"].split()[0].replace("−", "-")) for r in rows]
        points = sorted(zip(degrees, (row.yield_percent for row in rows), strict=True))
        slopes = [(y2 - y1) / (t2 - t1) for (t1, y1), (t2, y2) in pairwise(points)]
        assert max(map(abs, slopes)) <= 1.4
        assert sorted(slopes, key=lambda slope: slope < 0) == slopes
        assert len({row.yield_percent for row in table.rows}) == len(table.rows)


def test_types_are_near_the_papers_shares_in_any_prefix(questions):
    for count in (10, 30, 100, 1525):
        found = Counter(question.question_type for question in questions[:count])
        for name, paper in PAPER_COUNTS.items():
            assert found[name] == pytest.approx(count * paper / 1525, abs=1 + count / 200)


def test_questions_are_distinct_and_every_template_and_reaction_is_used(questions):
    official_size = questions[:1525]
    assert len({(q.figure, q.text) for q in official_size}) == 1525
    assert all(len(set(q.options)) == len({o.zh for o in q.options}) == 4 for q in questions)
    lists = [templates for kind in sfqa.TEMPLATES.values() for templates in kind.values()]
    unused = {t.__name__ for each in lists for t in each} - {q.template for q in official_size}
    assert unused == {"group_gained_or_lost"}  # it needs four different reactions
    shown = {
        q.figure.content.setup.reaction.name
        for q in official_size
        if q.figure.kind not in ("route", "panel")
    }
    assert len(shown) == len(reactions()) >= 20


def test_the_version_changes_with_the_questions(questions, articles):
    """If this fails, a seed now gives other questions: raise the version, then add its digest."""
    words = [(q.text, q.key) for q in questions[:500]]
    words += [q.options for q in questions[:500] if q.question_type not in list(SFQA_TYPES)[4:]]
    words += [(q.draft.text, q.key) for _, about in articles[:20] for q in about]
    digest = hashlib.sha256(repr(words).encode()).hexdigest()[:12]
    assert {2: "082b28297723"}[GENERATOR_VERSION] == digest


def test_chinese_contains_no_english_words(questions, articles):
    texts = {p.zh for q in questions for p in (q.text, *q.options)}
    texts |= {q.text("zh") for _, about in articles for q in about}
    words = {word for text in texts for word in re.findall(r"\b[a-z]{4,}\b", text)}
    # Ligands in a formula keep their English names, as Chinese journals print them.
    in_formulas = {"acac", "allyl", "cinnamyl", "cymene", "dppf", "furyl", "mesitylene"}
    assert {word for word in words if set(word) - set("cnos")} <= in_formulas | {"image", "mmol"}


def test_keys_agree_with_the_table_as_it_is_printed(questions):
    tables = [question for question in questions if "table" in question.figure.kind]
    for question in asked(tables, "yield_of_row"):
        row = printed_rows(question)[re.search(r"\d+", question.text.en)[0]]
        assert answer(question) == f"{row['yield (%)ᵃ']}%"
    for question in asked(tables, "reagent_in_entry"):
        row = printed_rows(question)[re.search(r"\d+", question.text.en)[0]]
        used = [
            option.en for option in question.options if f", {option.en} (" in f", {row['reagents']}"
        ]
        assert used == [answer(question)]
    for question in asked(tables, "order_of_yields"):
        rows = printed_rows(question)
        yields = [int(rows[entry]["yield (%)ᵃ"]) for entry in answer(question).split(" > ")]
        assert yields == sorted(set(yields), reverse=True)


def test_the_effect_of_a_change_is_the_difference_of_two_entries(questions):
    for question in asked(questions, "effect_of_change", 40):
        table = question.figure.content
        names = re.search("when (.+) is replaced by (.+), with", question.text.en).groups()
        factor = next(f for f in table.factors if names[0] in table.setup.choices(f))
        yields = {entry.conditions[factor]: entry.yield_percent for entry in table.series(factor)}
        way, size = re.match(r"It (\w+) by (\d+)", answer(question)).groups()
        assert yields[names[1]] - yields[names[0]] == int(size) * (1 if way == "rises" else -1)


def test_only_the_key_is_the_drawn_product(questions):
    for question in asked(questions, "smiles_of_product", 60):
        scope = question.figure.content
        [example] = (row for row in scope.rows if f" {row.label}?" in question.text.en)
        drawn = structure_key(notation(scope.setup.product(example.groups)))
        assert [o.en for o in question.options if structure_key(o.en) == drawn] == [
            answer(question)
        ]


def test_a_general_structure_filled_from_its_table_is_the_product():
    known = {"Me", "Et", "OMe", "OEt", "F", "Cl", "CN", "Bn"}  # abbreviations of E-SMILES
    checked = 0
    # Few rows have only those groups, so plan three tables for every reaction.
    rng = Random(11)
    tables = [sfqa.plan_figure(0, "markush", "SS", reaction, rng) for reaction in reactions() * 3]
    for question in asked(chain(*tables), "esmiles_of_general_product", 60):
        scope = question.figure.content
        for example in (row for row in scope.rows if set(scope.values(row).values()) <= known):
            text = answer(question)
            for name, group in scope.values(example).items():
                label = name.replace("¹", "[1]").replace("²", "[2]")
                text = text.replace(f":{label}<", f":{group}<")
            assert structure_key(text) == structure_key(
                notation(scope.setup.product(example.groups))
            )
            checked += 1
    assert checked > 30


def test_donors_and_acceptors_are_what_the_statement_says(questions):
    donor = Chem.MolFromSmarts("[#0]c1ccc([$([CH3]),$([CH2][CH3]),$(O[CH3,CH2])])cc1")
    for question in asked(questions, "substituent_effect", 40):
        labels = re.findall(r"\d[a-z]", question.text.en)
        rows = [row for row in question.figure.content.rows if row.label in labels]
        rows.sort(key=lambda row: -row.yield_percent)
        donates = [
            Chem.MolFromSmiles(f"*{r.groups[0].smiles}").HasSubstructMatch(donor) for r in rows
        ]
        wins = "donating" in answer(question)
        assert donates == [wins, wins, not wins, not wins]
        assert rows[0].label in answer(question)


def test_every_reaction_can_fill_every_kind_of_figure_and_an_article():
    kinds = {"grid": "FFCCS", "markush": "FFFCS", "table": "FFRRC", "mechanism": "MMMMF"}
    kinds["panel"] = "FRRCS"
    for reaction in reactions():
        rng = Random(reaction.name)
        for kind, types in kinds.items():
            assert len({q.text for q in sfqa.plan_figure(0, kind, types, reaction, rng)}) == 5
        article = plan_article(reaction, rng)
        procedure = prose.procedure(article)
        assert all(f"({article.setup.amount(role)})" in procedure for role in article.setup.amounts)
        for subject in {subject for five in fdqa.SUBJECTS for subject in five}:
            assert fdqa.ask_about(article, subject, [True, False, True, False], rng), subject


def test_articles_have_the_papers_mix_and_no_common_answer(articles):
    planned = [question for _, about in articles for question in about]
    keys = Counter(question.key for question in planned)
    assert len(keys) == 16
    assert max(keys.values()) <= 0.1 * len(planned)
    assert max(Counter(q.subject for q in planned).values()) <= 0.15 * len(planned)
    assert sum("purif" in q.text("en") for q in planned) <= 0.15 * len(planned)
    assert Counter(q.question_type for q in planned)["Context Reasoning"] == 0.24 * len(planned)
    assert all(len({q.capability for q in about}) == 4 for _, about in articles)
    forms = {(bool(q.draft.options[0].words), bool(q.draft.options[0].picture)) for q in planned}
    assert forms == {(True, False), (False, True), (True, True)}


def test_article_keys_agree_with_its_prose(articles):
    def named_in(words, pattern):
        return re.findall("<b>(.+?)</b>", re.search(pattern, " ".join(words))[1])

    checked = Counter()
    for article, about in articles:
        smiles = {
            row.label: notation(article.setup.product(row.groups)) for row in article.examples
        }
        data = " ".join(prose.compound_data(article))
        methods = dict(re.findall(r"Compound (\w+)\.</b>.*?purified by ([\w ]+)", data))
        entry = re.search(r"conditions of entry (\d+)", " ".join(prose.optimisation(article)))[1]
        standard = article.table.rows[int(entry) - 1]
        for question in about:
            shown = [
                notation(o.picture) if o.picture else o.words.en for o in question.draft.options
            ]
            if question.template == "gram_scale_products":
                right = map(
                    smiles.get, named_in(prose.scope(article), "preparations of (.*) were rep")
                )
            elif question.template == "crystal_structures":
                right = map(smiles.get, named_in(prose.scope(article), "structures of (.*)"))
            elif question.template == "slow_products":
                right = map(smiles.get, named_in(prose.second_scope(article), "that gave (.*)"))
            elif question.template == "solid_products":
                right = map(smiles.get, re.findall(r"Compound (\w+)\.</b>[^<]*solid", data))
            elif question.template == "isolation_by_label":
                right = (
                    f"{r.label} was purified by {methods[r.label]} "
                    f"and isolated in {r.yield_percent}% yield."
                    for r in article.examples
                )
            elif question.template == "standard_procedure":
                scale = re.search(r"[\d.]+ mmol", prose.procedure(article))[0]
                right = [f"The {role} was {name}." for role, name in standard.conditions.items()]
                right.append(f"{scale} of 1 was used.")
            else:
                continue
            right = set(right)
            key = "".join(letter for letter, s in zip("ABCD", shown, strict=True) if s in right)
            assert (key or "E") == question.key
            checked[question.template] += 1
    assert len(checked) == 6
