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
    questions: int
    errors: int
    warnings: int
    findings: tuple[Finding, ...]
    balance: tuple[Balance, ...]
    blind: BlindSummary | None


@dataclass(frozen=True)
class Target:
    folder: Path | None
    is_draft: bool
    subjects: list[Subject]

    @classmethod
    def named(cls, data: str) -> "Target":
        """A draft's rejected questions are left out."""
        tasks: Sequence[QaTask] = ("sfqa", "fdqa")
        if data == OFFICIAL:
            return cls(None, False, [s for t in tasks for s in from_set(download_official(t))])
        folder = Path(data)
        if articles := [Article.at(each) for each in article_folders(folder)]:
            subjects = [
                from_draft(article, name, history)
                for article in articles
                for name, history in article.questions().items()
                if history.latest.status != "rejected"
            ]
            return cls(folder, True, subjects)
        if tasks := tasks_in(folder):
            return cls(folder, False, [s for t in tasks for s in from_set(load_set(folder, t))])
        raise InputError(f"{data}: neither a draft nor a question set, and not {OFFICIAL!r}.")

    def findings(self) -> list[Finding]:
        expected = {(s.task, language) for s in self.subjects for language in s.versions}
        found = []
        for subject in self.subjects:
            wanted = [x for x in LANGUAGES if self.is_draft or (subject.task, x) in expected]
            found += check_question(subject, wanted)
        return self.standing([*found, *find_duplicates(self.subjects)])

    def standing(self, findings: Iterable[Finding]) -> list[Finding]:
        """Leave out what a reviewer has overruled."""
        subjects = {subject.name: subject for subject in self.subjects}
        return [f for f in findings if not subjects[str(f.question)].overruled_by(f)]

    def blind_test(
        self,
        model: str,
        options: ModelOptions,
        languages: Sequence[Language],
        limit: int | None,
        out: Path | None,
    ) -> BlindTest:
        """Questions with errors cannot be asked."""
        if (out := out or (self.folder and self.folder / "audit")) is None:
            raise InputError("With --model, the official set needs --out DIR for the replies.")
        unfit = {each.question for each in self.findings() if each.severity == "error"}
        fit = [subject for subject in self.subjects if subject.name not in unfit]
        return BlindTest(fit[:limit], languages, model, options, out)


def audit(target: Target, blind_test: BlindTest | None = None) -> Audit:
    blind = blind_test.run() if blind_test else None
    trials = read_trials(each.blind_file for each in target.subjects if each.blind_file)
    trials += blind_test.trials().values() if blind_test else ()
    balance = tuple(balances(target.subjects))
    findings = [f for each in balance for f in bias_findings(each)]
    findings += [*target.findings(), *target.standing(blind_findings(target.subjects, trials))]
    errors = sum(finding.severity == "error" for finding in findings)
    return Audit(
        questions=len(target.subjects),
        errors=errors,
        warnings=len(findings) - errors,
        findings=tuple(findings),
        balance=balance,
        blind=blind,
    )
