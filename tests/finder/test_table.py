import openpyxl
import pytest

from rxneval import InputError, parse_reaction
from rxneval.finder.tables import read_reaction_table

TABLE = "name,reaction,charge\nsn2,[Cl-].CBr>>ClC.[Br-],-1\n"


def parsed(row):
    settings = row.settings()
    return parse_reaction(row.reaction, settings.get("charge"), settings.get("multiplicity"))


def read(tmp_path, text):
    path = tmp_path / "反应 1.csv"
    path.write_bytes(text.encode())
    return read_reaction_table(path)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\ufeff" + TABLE.replace("\n", "\r\n"), 2),
        ("sep=;\n" + TABLE.replace(",", ";"), 3),
        ("Reactions; March, 2026\n\n" + TABLE.replace(",", "\t") + "\t\t\n", 4),
        (TABLE.replace("name,reaction", '"Name", SMILES '), 2),
        *((TABLE.replace(",-1", f",{charge}"), 2) for charge in ["1-", "－１", "−1", "-1.0"]),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, line):
    (row,) = read(tmp_path, text)
    reaction = parsed(row)
    assert (row.line, row.name, reaction.charge) == (line, "sn2", -1)
    assert reaction.product_smiles == "ClC.[Br-]"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the heading reaction"),
        (TABLE.replace("charge", "smiles"), "two columns are headed reaction"),
        (TABLE + "sn2,O>>O\n", "line 3: the name 'sn2' is also on line 2"),
        (TABLE + '"' + "C" * 200_000, "never closed"),
    ],
    ids=["empty", "heading twice", "name twice", "open quote"],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"反应 1.csv.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize("last", ["y", '"y"', '5"'])
def test_an_unclosed_quote_loses_no_row(tmp_path, last):
    with pytest.raises(InputError, match="line 2: a quote is never closed"):
        read(tmp_path, f'name,reaction,notes\na,O>>O,"hot\nb,N>>N,x\nc,C>>C,{last}\n')


def test_common_headings_are_recognised_and_ignored_ones_are_listed(tmp_path, caplog):
    headings = 'Entry,Reaction_SMILES,Spin multiplicity,"Solvent\n(ALPB)",Net Charge,Yield'
    (row,) = read(tmp_path, f'{headings}\n7,C#N>>[C-]#[NH+],Triplet,water,0,"two\nlines"\n')
    assert (row.name, row.solvent, parsed(row).multiplicity) == ("7", "water", 3)
    assert "ignoring the columns 'Yield'." in caplog.text


@pytest.mark.parametrize("heading", ["Spin", "multiplicty", "Solvent model", "Formal charge"])
def test_a_heading_that_may_set_the_chemistry_is_not_ignored(tmp_path, heading):
    with pytest.raises(InputError, match=f"the column '{heading}' may hold"):
        read(tmp_path, f"name,reaction,{heading}\na,O>>O,2\n")


def test_a_workbook_with_a_title_merged_cells_and_a_formula(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("scope")
    rows = [["Scope"], [], ["Name", "Reaction", "Charge", "Solvent"]]
    for cells in [*rows, [1, "[Cl-].CBr>>ClC.[Br-]", -1, "water"], [2, "O>>O", "=1-1"]]:
        sheet.append(cells)
    sheet.merge_cells("D4:D5")
    book.save(path := tmp_path / "scope.xlsx")
    first, second = read_reaction_table(path)
    assert (first.line, first.name, first.charge, second.solvent) == (4, "1", "-1", "water")
    with pytest.raises(InputError, match="'=1-1', not a whole number"):
        parsed(second)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="'scope', 'scope Copy' each hold a table"):
        read_reaction_table(path)


def test_a_list_of_smiles_keeps_salts_apart_and_drops_no_radical(tmp_path):
    lines = "[NH4+]~[Cl-].CBr>>[NH4+]~[Br-].CCl a salt", "CC.C=C>>CCCC |^1:1,7|", "C~C>>CC"
    (path := tmp_path / "a.smi").write_text("\n".join([*lines, "C[C]=O>>C=C[O] |^1:1,5| b"]))
    salt, radical, any_bond, bracketed = read_reaction_table(path)
    assert (salt.name, parsed(salt).reactant_smiles) == ("a salt", "[NH4+].[Cl-].CBr")
    assert (bracketed.name, parsed(bracketed).multiplicity) == ("b", 2)
    for row, cause in (radical, "makes atom 1 a radical"), (any_bond, "other than between ions"):
        with pytest.raises(InputError, match=cause):
            parsed(row)


@pytest.mark.parametrize(
    ("heading", "cell", "kelvin"),
    [
        ("Temperature (K)", "195", 195),
        ("temperature", "800", 800),
        ("T (K)", "2.9815E+02", 298.15),
        ("T/K", "298,15", 298.15),
        ("Temp. [°C]", "−78", 195.15),
        ("T (℃)", "25", 298.15),
        ("Temperature (K)", "80 °C", 353.15),
        ("t (min)", "300", None),
    ],
)
def test_a_temperature_is_read_with_its_unit(tmp_path, heading, cell, kelvin):
    (row,) = read(tmp_path, f"reaction;{heading}\nO>>O;{cell}\n")
    assert row.settings().get("temperature") == kelvin


@pytest.mark.parametrize(
    ("heading", "cell"), [("Temperature", "25"), ("Temperature (°F)", "300"), ("T (K)", "reflux")]
)
def test_an_unclear_temperature_is_refused(tmp_path, heading, cell):
    (row,) = read(tmp_path, f"reaction,{heading}\nO>>O,{cell}\n")
    with pytest.raises(InputError, match=f"temperature '{cell}' is"):
        row.settings()
