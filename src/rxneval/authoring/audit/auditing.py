"""Auditing a draft, a finished set or the official one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from rxneval.authoring.audit.bias import Balance, balances, bias_findings
from rxneval.authoring.audit.blind import BlindSummary, BlindTest, blind_findings, read_trials
from rxneval.authoring.audit.checks import check_question, find_duplicates
from rxneval.authoring.audit.subjects import Finding, Subject, from_draft, from_set
from rxneval.authoring.draft import Article, article_folders
from rxneval.errors import InputError
from rxneval.models.options import ModelOptions
from rxneval.qa.sets.loader import load_set, tasks_in
from rxneval.qa.sets.official import download_official
from rxneval.qa.sets.questions import LANGUAGES, Language, QaTask

OFFICIAL = "official"


class Audit(BaseModel, frozen=True):
    """The result of an audit, as `qa audit --json` prints it."""

    questions: int
    errors: int
    warnings: int
    findings: tuple[Finding, ...]
    balance: tuple[Balance, ...]
    blind: BlindSummary | None


@dataclass(frozen=True)
class Target:
    """The questions to audit, and the folder that they came from."""

    folder: Path | None
    is_draft: bool
    subjects: list[Subject]

    @classmethod
    def load(cls, data: str) -> "Target":
        """Load a draft without its rejected questions, a question set, or "official"."""
        tasks: Sequence[QaTask] = ("sfqa", "fdqa")
        if data == OFFICIAL:
            return cls(
                None,
                False,
                [subject for task in tasks for subject in from_set(download_official(task))],
            )
        folder = Path(data)
        if articles := [Article.load(article_folder) for article_folder in article_folders(folder)]:
            subjects = [
                from_draft(article, name, history)
                for article in articles
                for name, history in article.questions().items()
                if history.latest.status != "rejected"
            ]
            return cls(folder, True, subjects)
        if tasks := tasks_in(folder):
            return cls(
                folder,
                False,
                [subject for task in tasks for subject in from_set(load_set(folder, task))],
            )
        raise InputError(f"{data}: neither a draft nor a question set, and not {OFFICIAL!r}.")

    def findings(self) -> list[Finding]:
        """Return the findings of the checks that need no model."""
        expected = {
            (subject.task, language) for subject in self.subjects for language in subject.versions
        }
        findings = []
        for subject in self.subjects:
            languages = [
                language
                for language in LANGUAGES
                if self.is_draft or (subject.task, language) in expected
            ]
            findings += check_question(subject, languages)
        return self.not_overruled([*findings, *find_duplicates(self.subjects)])

    def not_overruled(self, findings: Iterable[Finding]) -> list[Finding]:
        """Return the findings that no reviewer has overruled."""
        subjects = {subject.name: subject for subject in self.subjects}
        return [
            finding
            for finding in findings
            if not subjects[str(finding.question)].overruled_by(finding)
        ]

    def blind_test(
        self,
        model: str,
        options: ModelOptions,
        languages: Sequence[Language],
        limit: int | None,
        out: Path | None,
    ) -> BlindTest:
        """Prepare to ask a model the questions without their figures, except those with errors."""
        if out is None:
            if self.folder is None:
                raise InputError("With --model, the official set needs --out DIR for the replies.")
            out = self.folder / "audit"
        with_errors = {
            finding.question for finding in self.findings() if finding.severity == "error"
        }
        usable = [subject for subject in self.subjects if subject.name not in with_errors]
        return BlindTest(usable[:limit], languages, model, options, out)


def audit(target: Target, blind_test: BlindTest | None = None) -> Audit:
    """Run all checks, and the blind test if one is given."""
    blind = blind_test.run() if blind_test else None
    trials = read_trials(subject.blind_file for subject in target.subjects if subject.blind_file)
    if blind_test:
        trials += blind_test.trials().values()
    balance = tuple(balances(target.subjects))
    findings = [finding for group in balance for finding in bias_findings(group)]
    findings += [*target.findings(), *target.not_overruled(blind_findings(target.subjects, trials))]
    errors = sum(finding.severity == "error" for finding in findings)
    return Audit(
        questions=len(target.subjects),
        errors=errors,
        warnings=len(findings) - errors,
        findings=tuple(findings),
        balance=balance,
        blind=blind,
    )
