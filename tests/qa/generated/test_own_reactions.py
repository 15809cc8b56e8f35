"""Questions from a user's table. The reactions here are textbook ones, with invented results."""

import re

import pytest
from openpyxl import Workbook
from question_sets import cli
from rdkit import Chem

from rxneval.qa.generated.panels.from_table import TableQuestions
from rxneval.qa.generated.panels.synonyms import may_also_be_right
from rxneval.qa.generated.panels.table import ReactionTable, SkippedRowError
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
    return TableQuestions(ReactionTable(file), 0, artwork).first(count)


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


def test_rows_that_cannot_be_drawn_legibly_are_skipped_and_counted(tmp_path):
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
        (["reaction,Temp (°F),Time (days),yield", "CCO>>CC=O,77,1-2,102"], "77 °F|1-2 days|102%"),
        (["reaction,Time (h),yield", "CCO>>CC=O,about 2,８５．５％"], "about 2 h|85.5%"),
        (["reaction,Catalyst (mol%),Yield (NMR)", "CCO>>CC=O,CuI (5),9"], "CuI (5 mol%)|9%"),
        (["reaction,Base (equiv),Base,Yield (g),Yield (%)", "CCO>>CC=O,2,KOH,1.5,9"], "KOH|9%"),
        (["reaction,yield", "CCO>>CC=O,0.85", "CCCO>>CCC=O,1.02"], "85%"),
        (["reaction,yield", "CCO>>CC=O,0.5", "CCCO>>CCC=O,70", "CO>>C=O,80%", "CS>>CO,9"], "0.5%"),
    ],
)
def test_units_come_from_the_table_and_are_never_guessed(tmp_path, lines, printed):
    scheme = ReactionTable(table(tmp_path, *lines)).scheme(2)
    assert "|".join([*scheme.conditions.values(), scheme.printed_yield]) == printed


def schemes_in(file):
    read = ReactionTable(file)
    return [read.scheme(line) for line in read.rows]


def test_cells_in_per_cent_are_read_as_excel_shows_them(data, tmp_path):
    yields = [each.printed_yield for each in schemes_in(data / "tables/percent-cells.xlsx")]
    assert yields == ["85%", "62%", "102%", "47%"]
    book = Workbook()
    book.active.append(["reaction", "time", "yield"])
    formats = (0.845, "0%"), (0.005, "0.0%"), (85, '0"%"'), (0.9, "#,##0.00\\ %;[Red]0")
    for line, (value, style) in enumerate(formats, 2):
        book.active.append(["CCO>>CC=O", 2, value])
        book.active.cell(line, 2).number_format = '0\\ "h"'
        book.active.cell(line, 3).number_format = style
    book.save(tmp_path / "a.xlsx")
    schemes = schemes_in(tmp_path / "a.xlsx")
    assert [each.printed_yield for each in schemes] == ["85%", "0.5%", "85%", "90%"]
    assert schemes[0].conditions == {"time": "2 h"}


@pytest.mark.parametrize("others", [("0.62", "85"), ("62%", "85%")])
def test_a_yield_that_may_be_a_fraction_is_not_guessed(tmp_path, others):
    rows = (f"CCO>>CC=O,{cell}" for cell in ("0.9", *others))
    with pytest.raises(SkippedRowError, match="may be a fraction"):
        ReactionTable(table(tmp_path, "reaction,yield", *rows)).scheme(2)


def test_the_yield_stands_under_the_intended_product(data, tmp_path):
    wittig, salt, *_ = schemes_in(data / "tables/by-products.csv")
    assert (wittig.products[0].template, salt.products[0].template) == (
        "C=Cc1ccccc1",
        "C1COCC[NH2+]1",
    )
    hydrolysis = "O=C(OCc1ccccc1)c1ccccc1>>O=C(O)c1ccccc1.OCc1ccccc1"
    read = ReactionTable(table(tmp_path, "reaction,yield", f"{hydrolysis},80", f"{hydrolysis},"))
    with pytest.raises(SkippedRowError, match="more than one product"):
        read.scheme(2)
    assert len(read.scheme(3).products) == 2


def test_two_spellings_of_one_value_are_never_options_of_one_question(data):
    questions = planned(data / "tables/same-values.csv", 8)
    assert {each.template for each in questions} <= {"smiles_in_panel", "group_gained_or_lost"}


@pytest.mark.parametrize(
    ("first", "second", "may_be_same"),
    [
        *(
            (*pair.split("|"), True)
            for pair in (
                "THF|tetrahydrofuran", "rt|room temperature", "2 h|120 min", "r.t.|25 °C",
                "298 K|25°C", "−78 °C|-78 oC", "1 h 30 min|1.5 hours", "1 d|24 h", "overnight|16 h",
                "DCM|CH₂Cl₂", "DCE|(CH2Cl)2", "dry THF|THF/H2O (4:1)", "t-BuOK|KOt-Bu",
                "dioxane|1,4-Dioxane",
                "K2CO3 (2 equiv)|potassium carbonate", "Rb2CO3|rubidium carbonate",
                "PdCl2(dppf)|Pd(dppf)Cl2", "DIPEA|N,N-diisopropylethylamine",
                "NaH, THF, 2 h|sodium hydride in THF, 120 min",
            )
        ),
        *(
            (*pair.split("|"), False)
            for pair in (
                "THF|2-MeTHF", "rt|0 °C", "2 h|20 min", "78 °C|−78 °C", "K2CO3|Cs2CO3", "L12|L21",
                "toluene|DMF", "Xantphos|SPhos", "reflux|rt", "NaH, THF|NaH, DMF", "Na|Zn",
            )
        ),
    ],
)  # fmt: skip
def test_values_are_compared_by_their_meaning(first, second, may_be_same):
    assert may_also_be_right(first, second) == may_be_same


def test_a_column_of_amounts_is_named_and_left_out(data):
    own = TableQuestions(ReactionTable(data / "tables/heading-units.csv"), 1, artwork)
    own.first(5)
    assert "Columns that were not used: Catalyst (mol%), Yield (mg)." in own.describe()
    assert [(each.conditions, each.printed_yield) for each in own.usable] == [({}, "")] * 4


def test_sodium_is_printed_and_a_spreadsheets_errors_are_not(data, tmp_path):
    reductants = [each.conditions["reductant"] for each in schemes_in(data / "tables/sodium.csv")]
    assert reductants == ["Na", "Zn", "Mn", "Mg"]
    cells = "#DIV/0!", "inf", "-Infinity", "#WERT!", "Err:502", "=B2/C2", "NA", "NaN", "n.a."
    file = table(tmp_path, "reaction,base,time,yield", *(f"CCO>>CC=O,{c},{c},{c}" for c in cells))
    assert [(each.conditions, each.printed_yield) for each in schemes_in(file)] == [({}, "")] * 9
    assert ReactionTable(file).error_lines == [2, 3, 4, 5, 6, 7]


def test_too_few_reactions_or_the_wrong_task_write_nothing(tmp_path):
    file = table(tmp_path, HEADINGS, ROWS[0])
    for done, cause in (generate(file, 50), "Lower --count"), (generate(file, 1, "fdqa"), "sfqa"):
        assert done.status == 2
        assert cause in done.stderr
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_report_does_not_reveal_the_users_structures(tmp_path):
    generate(table(tmp_path, HEADINGS, *ROWS))
    cli("run", "sfqa", "--model", "longest", "--data", tmp_path / "set", "--out", tmp_path / "run")
    assert not read_info(tmp_path / "run").data.may_be_shared
