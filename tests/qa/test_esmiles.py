import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval.errors import InputError
from rxneval.qa.esmiles import parse_esmiles, structure_key, write_esmiles

ANILIDE = "*C(=O)Nc1ccc(*)cc1<sep><a>0:R[1]</a><a>8:X</a>"
EXAMPLES = [
    ANILIDE,
    "O=Cc1ccccn1<sep><r>0:R[2]?1-2</r>",
    "*C#C*<sep><a>0:<dum></a><c>3:Ar</c>",
    "*[C@H](*)O<sep><a>0:R[1]</a><a>2:R[2]</a>",
    "*/C(*)=C/C<sep><a>0:R[1]</a><a>2:R[2]</a>",
    "c1ccc2ncccc2c1<sep><r>1:R</r><r>1:R</r><r>0:X</r>",
    "*CC(*)c1ccccc1<sep><a>0:<dum></a><a>3:<dum></a>|Sg:n|",
    "[13CH3]C(=O)O",
]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ANILIDE, "c1(*)ccc(NC(*)=O)cc1<sep><a>7:R[1]</a><a>1:X</a>"),
        ("CCO<sep>", " OCC\r\n"),
        ("[H]OC", "CO"),
        ("*c1ccccc1<sep><a>0:OMe</a>", "COc1ccccc1"),
        ("*[C@H](C)O<sep><a>0:Ph</a>", "c1ccccc1[C@H](C)O"),
        ("*/C=C/C<sep><a>0:CO2Et</a>", "CCOC(=O)/C=C/C"),
        ("*[Si](C)(C)C<sep><a>0:TMS</a>", "C[Si](C)(C)[Si](C)(C)C"),
        ("c1ccccc1C1CCCCC1<sep><r>0:R</r>", "C1CCCCC1c1ccccc1<sep><r>1:R</r>"),
    ],
)
def test_spelling_makes_no_difference(first, second):
    assert structure_key(first) == structure_key(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ANILIDE, "*C(=O)Nc1ccc(*)cc1<sep><a>0:X</a><a>8:R[1]</a>"),
        (EXAMPLES[3], EXAMPLES[3].replace("@", "@@")),
        (EXAMPLES[4], EXAMPLES[4].replace("=C/", "=C\\")),
        ("c1ccccc1C1CC1<sep><r>0:R</r>", "c1ccccc1C1CC1<sep><r>1:R</r>"),
        ("*C<sep><a>0:Ar</a>", "*C<sep><c>0:Ar</c>"),
        ("*C<sep><a>0:R[1]</a>", "*C<sep><a>0:R[2]</a>"),
    ],
)
def test_labels_and_stereochemistry_do(first, second):
    assert structure_key(first) != structure_key(second)


@pytest.mark.parametrize("text", EXAMPLES)
def test_rewriting_moves_the_indexes_with_the_atoms(text):
    assert structure_key(write_esmiles(parse_esmiles(text))) == structure_key(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid SMILES"),
        ("CC O", "not valid SMILES"),
        ("C(C)(C)(C)(C)C", "not a valid molecule"),
        ("*C<sep><a>2:R</a>", "no atom 2"),
        ("*C<sep><r>0:R</r>", "no ring 0"),
        ("*C<sep><c>1:Ar</c>", "must be"),
        ("*C<sep><a>0:R</a><a>0:X</a>", "twice"),
        ("*C<sep><a>0:R 1</a>", "not an E-SMILES record"),
        ("*C<sep><a>0:R</r>", "not an E-SMILES record"),
        ("C" * 2001, "limit"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_esmiles(text)


@given(st.sampled_from(EXAMPLES), st.data())
def test_damaged_text_is_refused_or_survives_rewriting(text, data):
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text("*CcNO012()[]@/=<>:ar 中\0", max_size=2))
    damaged = text[:start] + patch + text[start + data.draw(st.integers(0, 2)) :]
    try:
        parsed = parse_esmiles(damaged)
    except InputError:
        return
    assert structure_key(write_esmiles(parsed)) == structure_key(damaged)
