"""Adding screened reactions to a user's corpus, whose lines are never changed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rxneval.support.output import claim_file
from rxneval.ts.problems import Problem, corpus_lines, read_corpus


@dataclass(frozen=True)
class GrowingCorpus:
    held: Sequence[Problem]
    cache: Path
    append: Callable[[str], None]

    def add(self, entries: Sequence[Problem]) -> None:
        """Append the entries whose ids are new."""
        ids = {entry.id for entry in self.held}
        self.append(corpus_lines(entry for entry in entries if entry.id not in ids))


@contextmanager
def open_corpus(path: Path) -> Iterator[GrowingCorpus]:
    """Lock a corpus, which need not exist. A file that is no corpus is refused."""
    file = path.resolve() if path.is_symlink() else path
    with claim_file(file, to_append=True) as output:
        held = read_corpus(file) if file.exists() else []
        cache = path.with_name(f"{path.name}.cache")
        yield GrowingCorpus(held, cache, lambda lines: output.append(file.name, lines))
