"""Graded measures of an episode, such as the steps to a pass. Each is read from its record."""

from collections.abc import Callable, Iterable, Sequence

from rxneval.models.usage import total_usage
from rxneval.ts.records import Assessment, TsRecord

STEP_LIMITS = 5, 10, 20, 50, 100, 200
RMSD_LIMITS_ANGSTROM = 0.1, 0.25, 0.5, 1, 2
WINDOWS_KCAL_MOL = 0.5, 1, 2, 5, 10, 20
# A saddle is converged to about 0.01 kcal/mol, so one that is further below is a different saddle.
_BELOW_KCAL_MOL = -0.1

Test = Callable[[TsRecord], bool]


def at_first_guess(record: TsRecord) -> bool:
    return guesses_to_pass(record) == 1


def guesses_to_pass(record: TsRecord) -> int | None:
    """Return the number of guesses up to the first pass, or None if none passed."""
    guesses = [guess for round_ in record.rounds for guess in round_.guesses]
    for number, guess in enumerate(guesses, 1):
        if guess.passed:
            return number
    return None


def tokens_to_pass(record: TsRecord) -> int | None:
    """Return the tokens of a solved episode. None if it is unsolved, or no tokens were counted."""
    if not record.solved_round:
        return None
    return total_usage(record.usage.values()).total_tokens or None


def within_steps(limit: int) -> Test:
    """Return a test for a pass whose saddle search took at most `limit` steps."""

    def test(record: TsRecord) -> bool:
        verdicts = (assessment.verdict for assessment in record.assessments)
        return any(
            verdict.passed and (verdict.optimization_steps or 0) <= limit for verdict in verdicts
        )

    return test


def pass_rmsd_angstrom(record: TsRecord) -> float | None:
    """Return the RMSD of the passing guess that lay closest to its saddle."""
    rmsds = [assessment.rmsd_angstrom for assessment in _passes([record])]
    return min((rmsd for rmsd in rmsds if rmsd is not None), default=None)


def within_rmsd(limit_angstrom: float) -> Test:
    """Return a test for a pass whose guess lay within this RMSD of its saddle."""

    def test(record: TsRecord) -> bool:
        rmsd = pass_rmsd_angstrom(record)
        return rmsd is not None and rmsd <= limit_angstrom

    return test


def within_window(kcal_mol: float) -> Test:
    """Return a test for a correct saddle at most this far above the reference.

    Under `lowest`, this includes a saddle that failed only because of its energy.
    """

    def test(record: TsRecord) -> bool:
        gaps = (assessment.above_reference_kcal_mol for assessment in record.assessments)
        return any(gap is not None and gap <= kcal_mol for gap in gaps)

    return test


def beats_reference(record: TsRecord) -> bool:
    return within_window(_BELOW_KCAL_MOL)(record)


def have_steps(records: Sequence[TsRecord]) -> bool:
    """Return whether every pass has a step count. Older runs and ORCA's have none."""
    return all(assessment.verdict.optimization_steps is not None for assessment in _passes(records))


def have_rmsds(records: Sequence[TsRecord]) -> bool:
    """Return whether every pass has an RMSD. Runs of rxneval 0.2 and earlier have none."""
    return all(assessment.rmsd_angstrom is not None for assessment in _passes(records))


def have_energies(records: Sequence[TsRecord]) -> bool:
    """Return whether every pass was compared with its reference, which needs GFN2-xTB."""
    return all(assessment.above_reference_kcal_mol is not None for assessment in _passes(records))


def _passes(records: Sequence[TsRecord]) -> Iterable[Assessment]:
    return (
        assessment
        for record in records
        for assessment in record.assessments
        if assessment.verdict.passed
    )
