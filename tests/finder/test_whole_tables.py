"""Tables as chemists bring them, with the default search. Quick tests cover smaller analogues."""

import csv
import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def find_table(rxneval, tmp_path):
    def rows_by_name(table, *options):
        done = rxneval("ts", "find", table, "--out", tmp_path / "out", "--json", *options)
        assert done.returncode in (0, 1), done.stderr
        return {row["name"]: row for row in json.loads(done.stdout)}

    return rows_by_name


def test_no_ratio_is_given_while_the_real_product_has_no_barrier(find_table, data):
    rows = find_table(data / "tables" / "barrierless.csv")
    assert rows["beta_addition"]["status"] == "not_found"
    assert "--refine" in rows["beta_addition"]["message"]
    assert [row["ratio_percent"] for row in rows.values()] == [None] * 4
    # Its only saddle is a turn of 30i cm⁻¹, with the carbons 3.7 Å apart.
    assert rows["alpha_addition"]["status"] == "not_found"


def test_a_stepwise_route_makes_the_right_regioisomer_the_faster(find_table, published, tmp_path):
    pairs = csv.DictReader((published / "dipolar" / "pairs.csv").read_text().splitlines())
    lines = [f"{row['name']},{row['reaction']}\n" for row in pairs if row["name"] in ("84", "85")]
    (tmp_path / "pair.csv").write_text("".join(["name,reaction\n", *lines]))
    rows = find_table(tmp_path / "pair.csv", "--solvent", "water")
    # DFT has 85 lower by 8.5 kcal/mol. Its direct TS is the higher of the two in GFN2-xTB.
    assert rows["85"]["free_energy_barrier_kcal_mol"] > rows["84"]["free_energy_barrier_kcal_mol"]
    assert (rows["84"]["compared_with"], rows["85"]["route_limiting_step"]) == ("85", 1)
    assert [row["ratio_percent"] for row in rows.values()] == [None, None]


def test_the_second_step_of_an_aminolysis_is_rate_limiting(find_table, data):
    rows = find_table(data / "tables" / "aminolysis.csv")
    first, second = rows["1w addition with water"], rows["2w collapse with water"]
    top = first["reaction_free_energy_kcal_mol"] + second["free_energy_barrier_kcal_mol"]
    assert second["route_free_energy_barrier_kcal_mol"] == pytest.approx(top, abs=0.05)
    assert second["free_energy_barrier_kcal_mol"] < first["free_energy_barrier_kcal_mol"] < top
    assert second["route_limiting_step"] == 2


def test_duplicates_and_identity_reactions_are_left_out_of_ratios(find_table, data):
    rows = find_table(data / "tables" / "duplicates.csv")
    assert [row["ratio_percent"] for row in rows.values()] == [None] * 4
    assert rows["hemiacetal again"]["same_product_as"] == "hemiacetal"
    assert rows["exchange"]["compared_with"] is None
