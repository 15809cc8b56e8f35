"""Appends screened reactions to a user's corpus. Its existing lines are never changed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rxneval.support.output import claim_file
from rxneval.ts.problems import Problem, corpus_lines, read_corpus
from rxneval.ts.screen.lowest import with_lowest


@dataclass(frozen=True)
class GrowingCorpus:
    """A locked corpus file. `held` is what it contained when it was opened."""

    held: Sequence[Problem]
    cache: Path
    append: Callable[[str], None]

    def add(self, entries: Sequence[Problem], search_on: Executor | None = None) -> None:
        """Append the entries whose ids are new, with their lowest TSs if an executor is given."""
        ids = {entry.id for entry in self.held}
        new = [entry for entry in entries if entry.id not in ids]
        if search_on:
            new = with_lowest(new, self.cache, search_on)
        self.append(corpus_lines(new))


@contextmanager
def open_corpus(path: Path) -> Iterator[GrowingCorpus]:
    """Lock a corpus, which need not exist yet. Raises `InputError` for any other kind of file."""
    file = path.resolve() if path.is_symlink() else path
    with claim_file(file, to_append=True) as output:
        held = read_corpus(file) if file.exists() else []
        cache = path.with_name(f"{path.name}.cache")
        yield GrowingCorpus(held, cache, lambda lines: output.append(file.name, lines))
