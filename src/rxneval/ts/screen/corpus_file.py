"""Adding screened reactions to a user's corpus, whose lines are never changed."""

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
    held: Sequence[Problem]
    cache: Path
    append: Callable[[str], None]

    def add(self, entries: Sequence[Problem], search_on: Executor | None = None) -> None:
        """Append the entries whose ids are new, with their lowest TSs if an executor is given."""
        ids = {entry.id for entry in self.held}
        new = [entry for entry in entries if entry.id not in ids]
        self.append(corpus_lines(with_lowest(new, self.cache, search_on) if search_on else new))


@contextmanager
def open_corpus(path: Path) -> Iterator[GrowingCorpus]:
    """Lock a corpus, which need not exist. A file that is no corpus is refused."""
    file = path.resolve() if path.is_symlink() else path
    with claim_file(file, to_append=True) as output:
        held = read_corpus(file) if file.exists() else []
        cache = path.with_name(f"{path.name}.cache")
        yield GrowingCorpus(held, cache, lambda lines: output.append(file.name, lines))
