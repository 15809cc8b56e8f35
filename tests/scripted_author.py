"""A scripted model that proposes questions, and a small article and draft to go with it."""

import json
import re

from scripted_server import say, text_of
from typeset_articles import Article

DOI, TITLE = "10.1234/typeset.2026.7", "Coupling of aryl halides under mild conditions"
PRODUCT = "COc1ccc(cc1)[C@@H](O)CCC"


def write_article(path, doi=DOI, seed=0):
    """Scheme 1 and Figure 1. The scripted model finds no reaction in a figure."""
    article = Article(columns=2, seed=seed)
    article.text(4, f"DOI: {doi}. ")
    article.place(article.caption("Scheme 1."), article.scheme(2))
    article.text(4)
    caption = article.caption("Figure 1.")
    article.place(article.photo(), caption)
    article.text(4)
    return article.save(path, title=TITLE)


def words(en, zh):
    return {"en": en, "zh": zh}


def figure_questions():
    asked = [
        ("Fact Extraction", "What is the yield of 3a?", "3a 的产率是多少？", words("85%", "85%")),
        ("Reagent Roles & Functions", "What is K2CO3?", "K2CO3 是什么？", words("Base", "碱")),
        ("Mechanism & Process", "Which step is first?", "哪一步最先？", words("Addition", "加成")),
        ("3", "Which entry gives most?", "哪一项产率最高？", words("Entry 4", "第 4 项")),
        ("Structure Recognition", "What is the SMILES of 3b?", "3b 的 SMILES 是什么？",
         {"en": None, "structure": PRODUCT}),
    ]  # fmt: skip
    return [
        {"type": kind, "question": words(en, zh), "answer": answer, "reasoning": "It is drawn."}
        for kind, en, zh, answer in asked
    ]


def wrong_options(number):
    wrong = {
        1: [("58%", "58%"), ("72%", "72%"), ("91%", "91%")],
        2: [("Ligand", "配体"), ("Oxidant", "氧化剂"), ("Acid", "酸")],
        3: [("Insertion", "插入"), ("Elimination", "消除"), ("Transfer", "转移")],
        4: [(f"Entry {n}", f"第 {n} 项") for n in (1, 2, 3)],
    }
    return {"number": number, "wrong": [words(*pair) for pair in wrong[number]]}


def article_questions():
    """Question n has n right options, counting from 0. The second shows pictures."""
    capabilities = [
        "Multimodal information extraction",
        "reference resolution",
        "contextual summarization",
    ]
    questions = [
        {
            "capability": capability,
            "type": "Context Reasoning",
            "question": words(f"Which held in run {count}?", f"第 {count} 次实验用了哪些条件？"),
            "options": [
                {
                    **words(f"{20 * n + 20} °C", ""),
                    "is_right": n < count,
                    "origin": f"Entry {n + 1}",
                }
                for n in range(4)
            ],
            "pages": [1],
        }
        for count, capability in enumerate([*capabilities, *["chemical logic and reasoning"] * 2])
    ]
    pictures = [{"structure": PRODUCT, "is_right": not n, "near_miss": n > 0} for n in range(4)]
    questions[1] |= {"type": "Structure Reasoning", "options": pictures}
    return questions


def step_of(request):
    content = request["messages"][0]["content"][0]["text"]
    if "is not available" in text_of(request):
        return "blind"
    if content.startswith("Rewrite these"):
        return "rewrite"
    if content.startswith("Write three wrong"):
        return "wrong"
    found = re.search(r"which is (\w+)", content)
    return found[1] if found else "article"


def author(request):
    step = step_of(request)
    if step == "blind":
        return say("I cannot tell without it.")
    if step == "wrong":
        numbers = re.findall(r'^\{"number": (\d)', text_of(request), re.MULTILINE)
        reply = {"questions": [wrong_options(int(number)) for number in numbers]}
    elif step == "article":
        reply = {"questions": article_questions()}
    elif step == "Figure":
        reply = {"shows_reaction": False}
    else:
        reply = {"shows_reaction": True, "questions": figure_questions()}
    return say(f"Here it is:\n```json\n{json.dumps(reply, ensure_ascii=False)}\n```")
