"""Finer measures of an episode than its outcome. Each is read from its record."""

from collections.abc import Callable, Iterable, Sequence

from rxneval.models.usage import total_usage
from rxneval.ts.records import Assessment, TsRecord

STEP_LIMITS = 5, 10, 20, 50, 100, 200
RMSD_LIMITS_ANGSTROM = 0.1, 0.25, 0.5, 1, 2
WINDOWS_KCAL_MOL = 0.5, 1, 2, 5, 10, 20
# A saddle is converged to about 0.01 kcal/mol, so one further below the reference is another.
_BELOW_KCAL_MOL = -0.1

Test = Callable[[TsRecord], bool]


def at_first_guess(record: TsRecord) -> bool:
    return guesses_to_pass(record) == 1


def guesses_to_pass(record: TsRecord) -> int | None:
    guesses = (guess for each in record.rounds for guess in each.guesses)
    return next((number for number, guess in enumerate(guesses, 1) if guess.passed), None)


def tokens_to_pass(record: TsRecord) -> int | None:
    return (record.solved_round and total_usage(record.usage.values()).total_tokens) or None


def within_steps(limit: int) -> Test:
    def test(record: TsRecord) -> bool:
        verdicts = (each.verdict for each in _assessments(record))
        return any(v.passed and (v.optimization_steps or 0) <= limit for v in verdicts)

    return test


def pass_rmsd_angstrom(record: TsRecord) -> float | None:
    """Return the RMSD of the passing guess that lay closest to its saddle."""
    found = [each.rmsd_angstrom for each in _passes([record])]
    return min((rmsd for rmsd in found if rmsd is not None), default=None)


def within_rmsd(limit_angstrom: float) -> Test:
    def test(record: TsRecord) -> bool:
        rmsd = pass_rmsd_angstrom(record)
        return rmsd is not None and rmsd <= limit_angstrom

    return test


def within_window(kcal_mol: float) -> Test:
    """Under `lowest`, a near miss counts in a window that holds it."""

    def test(record: TsRecord) -> bool:
        gaps = (each.above_reference_kcal_mol for each in _assessments(record))
        return any(gap is not None and gap <= kcal_mol for gap in gaps)

    return test


def beats_reference(record: TsRecord) -> bool:
    return within_window(_BELOW_KCAL_MOL)(record)


def have_steps(records: Sequence[TsRecord]) -> bool:
    """Older runs and ORCA's count no steps."""
    return all(each.verdict.optimization_steps is not None for each in _passes(records))


def have_rmsds(records: Sequence[TsRecord]) -> bool:
    """Runs of rxneval 0.2 and earlier have none."""
    return all(each.rmsd_angstrom is not None for each in _passes(records))


def have_energies(records: Sequence[TsRecord]) -> bool:
    """Another level of theory cannot be compared with the references."""
    return all(each.above_reference_kcal_mol is not None for each in _passes(records))


def _assessments(record: TsRecord) -> list[Assessment]:
    found = [guess.assessment for each in record.rounds for guess in each.guesses]
    return [*filter(None, found), *([record.search.assessment] if record.search else [])]


def _passes(records: Sequence[TsRecord]) -> Iterable[Assessment]:
    return (each for record in records for each in _assessments(record) if each.verdict.passed)
