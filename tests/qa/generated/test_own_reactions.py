"""Questions from a user's table. The reactions here are textbook ones, with invented results."""

import re

import pytest
from question_sets import cli
from rdkit import Chem

from rxneval.qa.generated.panels.own import OwnQuestions
from rxneval.qa.generated.panels.table import ReactionTable
from rxneval.qa.generated.sets import artwork
from rxneval.qa.sets.loader import load_set
from rxneval.runs.folder import read_info

HEADINGS = "reaction,base,solvent,Temperature (°C),yield"
ROWS = [
    "Brc1ccc(C)cc1.OB(O)c1cccc(OC)c1>>Cc1ccc(cc1)-c1cccc(OC)c1,K2CO3,dioxane,80,91",
    "C[C@H](N)C(=O)OCC.ClC(=O)c1ccccc1F>>C[C@H](NC(=O)c1ccccc1F)C(=O)OCC,Et3N,CH2Cl2,0,84%",
    "O=Cc1ccc(Cl)cc1.CCOC(=O)CP(=O)(OCC)OCC>>CCOC(=O)/C=C/c1ccc(Cl)cc1,NaH,THF,-10,77",
    "CC[C@@H](C)CBr.Oc1ccccc1C#N>[Na+].[I-]>CC[C@@H](C)COc1ccccc1C#N,Cs2CO3,DMF,60,58.5",
]
MAPPED = (
    "Cl[C:1](=[O:2])[CH2:3][CH3:4].[NH2:5][CH2:6][CH2:7][CH3:8]"
    ">>[C:1](=[O:2])([CH2:3][CH3:4])[NH:5][CH2:6][CH2:7][CH3:8]"
)


def table(folder, *lines):
    (file := folder / "my reactions.csv").write_text("\n".join(lines), "utf-8")
    return file


def planned(file, count):
    return OwnQuestions(ReactionTable(file), 0, artwork).first(count)


def generate(file, count=5, task="sfqa"):
    places = "--reactions", file, "--out", file.parent / "set"
    return cli("qa", "generate", task, "--seed", 1, "--count", count, *places, "--json")


def test_each_key_is_what_the_table_says(tmp_path):
    cells = {}
    for row in ROWS:
        reaction, *rest = row.split(",")
        cells[Chem.CanonSmiles(reaction.split(">")[2])] = rest
    checked = set()
    for question in planned(table(tmp_path, HEADINGS, *ROWS), 24):
        panel, key = question.figure.content, question.options["ABCD".index(question.key)].en
        numbered = {
            str(number): Chem.CanonSmiles(species.template)
            for scheme in panel.schemes
            for number, species in zip(
                panel.numbers(scheme), scheme.reactants + scheme.products, strict=True
            )
        }
        named = re.search(r"(?:product|compound) (\d+)", question.text.en)
        if question.template == "smiles_in_panel":
            right = [o.en for o in question.options if Chem.CanonSmiles(o.en) == numbered[named[1]]]
            assert right == [key]
        elif named:
            base, solvent, degrees, percent = cells[numbered[named[1]]]
            facts = {"base": base, "solvent": solvent, "yield": percent.strip("%") + "%"}
            facts["temperature"] = f"{degrees} °C".replace("-", "−")
            assert [key] == [value for word, value in facts.items() if word in question.text.en]
        elif "highest" in question.text.en:
            assert cells[numbered[key.split()[1]]][3] == "91"
        checked.add(question.question_type)
    assert len(checked) == 4  # there is no atom map, so nothing is asked about bonds


def test_bare_reactions_get_no_invented_conditions_or_yields(tmp_path):
    for question in planned(table(tmp_path, "reaction", *(r.split(",")[0] for r in ROWS)), 8):
        words = [mark.text for mark in artwork(question.figure.content).body.marks if mark.text]
        assert all(re.fullmatch(r"\+|<b>\d+</b>", each) for each in words)
        assert question.template in ("smiles_in_panel", "group_gained_or_lost")


def test_the_new_bond_is_the_one_that_the_map_gives(tmp_path):
    [question] = (q for q in planned(table(tmp_path, "reaction", MAPPED), 2) if "bond" in q.text.en)
    panel = question.figure.content
    product = Chem.MolFromSmiles(panel.lettered.products[0].template)
    bond = panel.bonds[question.options["ABCD".index(question.key)].en[-1]]
    assert {product.GetAtomWithIdx(atom).GetAtomMapNum() for atom in bond.atoms} == {1, 5}


def test_rows_that_cannot_be_drawn_fairly_are_skipped_and_counted(tmp_path):
    bad = {
        "C1CC>>CCC": "not valid SMILES",
        "aldol reaction": "not reaction SMILES",
        "CC#CC>>CC=CC": "no stated geometry",
        "OC12C3C4C1C5C2C3C45>>ClC12C3C4C1C5C2C3C45": "bond",
        "CCO>>CC=O,碳酸钾": "fonts lack",
        "CCO>>CC=O,<b>KOH</b>": "fonts lack",
        "CCO>>CC=O,KOH,THF,20,140": "yield",
        "CCO>>CC=O,KOH,THF,20,40,more": "more cells",
        "C[C@H](O)CC>>C[C@H](Cl)CC |&1:1|": "CXSMILES",
        f"{'C' * 80}O>>{'C' * 80}Cl": "heavy atoms",
    }
    done = generate(table(tmp_path, HEADINGS, *bad, *ROWS, ROWS[0]))
    reasons = {line: why for why, lines in done.json["skipped"].items() for line in lines}
    assert (done.json["rows"], done.json["rows_skipped"]) == (15, 11)
    assert all(cause in reasons[line] for line, cause in enumerate(bad.values(), 2))
    assert len(load_set(tmp_path / "set", "sfqa").questions) == 10


@pytest.mark.parametrize(
    ("lines", "printed"),
    [
        (["reaction;Temp (K);Time [min];Yield (%)", "CCO>>CC=O;298;30;85,5"], "298 K|30 min|85.5%"),
        (["reaction,temperature,time,yield", "CCO>>CC=O,rt,2,>95%"], "rt|time 2|>95%"),
        (["reaction,temperature_c,time_h,yield", "CCO>>CC=O,-78,0.5,0.85"], "−78 °C|0.5 h|85%"),
    ],
)
def test_units_come_from_the_table_and_are_never_guessed(tmp_path, lines, printed):
    scheme = ReactionTable(table(tmp_path, *lines)).scheme(2)
    assert "|".join([*scheme.conditions.values(), scheme.printed_yield]) == printed


def test_too_few_reactions_or_the_wrong_task_write_nothing(tmp_path):
    file = table(tmp_path, HEADINGS, ROWS[0])
    for done, cause in (generate(file, 50), "Lower --count"), (generate(file, 1, "fdqa"), "sfqa"):
        assert done.status == 2
        assert cause in done.stderr
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_report_does_not_pass_on_the_users_structures(tmp_path):
    generate(table(tmp_path, HEADINGS, *ROWS))
    cli("run", "sfqa", "--model", "longest", "--data", tmp_path / "set", "--out", tmp_path / "run")
    assert not read_info(tmp_path / "run").data.may_be_shared
