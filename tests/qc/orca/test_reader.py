import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval.qc.engines.orca import UnreadableError, read_frames, read_output

PIECES = [
    "GEOMETRY OPTIMIZATION CYCLE   2",
    "THE OPTIMIZATION HAS CONVERGED",
    "FINAL SINGLE POINT ENERGY ",
    "-5.387",
    "VIBRATIONAL FREQUENCIES",
    "   0:   -12.31 cm**-1",
    "   1:   99.00 cm**-1",
    "FORWARD IRC",
    "1\nE -0.39\nH 0 0 0",
    "\n",
    "9" * 5000,
]


@pytest.fixture(scope="module")
def recorded(published):
    """Each recorded file of a kind, with what it is known to say."""
    folder = published.parent / "orca" / "outputs"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))

    def files(suffix):
        found = sorted(folder.glob(f"*{suffix}"))
        assert found
        return [(f.name, f.read_text(encoding="utf-8"), expected[f.name]) for f in found]

    return files


def test_every_recorded_output_says_what_is_known_of_it(recorded):
    for name, text, known in recorded(".out"):
        output = read_output(text)
        imaginary = None if output.imaginary_cm1 is None else list(output.imaginary_cm1)
        read = {
            "terminated": output.terminated,
            "converged": output.converged,
            "steps": output.steps,
            "final_energy_hartree": output.energy_hartree,
            "imaginary_frequencies_cm1": imaginary,
        }
        assert bool(output.setup_error or output.calculation_error) == bool(known.get("error"))
        assert read == {key: known.get(key) for key in read}, name


def test_every_recorded_geometry_file_gives_its_frames_and_energies(recorded):
    for name, text, known in recorded(".xyz"):
        frames = read_frames(text, name)
        last, energy_hartree = frames[-1]
        assert (len(frames), len(last)) == (known["frames"], known["atoms"])
        assert energy_hartree == known["final_energy_hartree"]


def test_a_whole_job_of_our_own_writing_gives_its_last_values():
    cycles = "".join(
        f"  *   GEOMETRY OPTIMIZATION CYCLE   {n}   *\nFINAL SINGLE POINT ENERGY     {energy}\n"
        for n, energy in enumerate(("-5.381200000", "-5.387100000", "-5.387373500"), 1)
    )
    rows = "".join(f"   {n}:  {v:9.2f} cm**-1\n" for n, v in enumerate([0] * 6 + [-1425.9, 2001]))
    ending = f"\nVIBRATIONAL FREQUENCIES\n-----\n{rows}NORMAL MODES\n   0:  1.00 cm**-1\n"
    output = read_output(
        f"{cycles}*** THE OPTIMIZATION HAS CONVERGED ***{ending}****ORCA TERMINATED NORMALLY****"
    )
    assert (output.terminated, output.converged, output.steps) == (True, True, 3)
    assert (output.energy_hartree, output.imaginary_cm1) == (-5.3873735, (-1425.9,))
    cut = read_output(f"{cycles}SCF NOT CONVERGED AFTER 125 CYCLES")
    assert (cut.terminated, cut.converged, cut.imaginary_cm1) == (False, False, None)
    assert (cut.setup_error, cut.calculation_error) == (None, "SCF NOT CONVERGED")


def test_a_trajectory_of_our_own_writing_gives_its_frames_and_energies():
    frame = "2\nCoordinates from ORCA-job ts E {}\n  H 0 0 0\n  H 0 0 {}\n"
    frames = read_frames(frame.format("-0.9750", 0.9) + frame.format("-0.9827", 0.78), "ts_trj.xyz")
    assert [(each.distances_angstrom()[0, 1], energy) for each, energy in frames] == [
        (0.9, -0.975),
        (0.78, -0.9827),
    ]


def test_frequencies_from_before_convergence_are_not_the_saddles():
    block = "\nVIBRATIONAL FREQUENCIES\n   0:  -500.00 cm**-1\n"
    stale = f"GEOMETRY OPTIMIZATION CYCLE 1{block}THE OPTIMIZATION HAS CONVERGED"
    assert read_output(stale).imaginary_cm1 is None
    assert read_output(stale + block.replace("500", "321")).imaginary_cm1 == (-321,)


@pytest.mark.parametrize(
    "text",
    [
        "\nVIBRATIONAL FREQUENCIES\n  0: 0.00 cm**-1\n  1: ******* cm**-1\n  2: 9.00 cm**-1",
        "FINAL SINGLE POINT ENERGY   nan",
    ],
)
def test_a_damaged_number_is_never_skipped(text):
    with pytest.raises(UnreadableError):
        read_output(text)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=25), st.sampled_from("\n "))
def test_any_text_gives_a_result_or_our_own_error(pieces, separator):
    text = separator.join(pieces)
    with suppress(UnreadableError):
        assert not read_output(text).terminated
    with suppress(UnreadableError):
        assert read_frames(text, "any.xyz")
