"""How a running search tells its caller what it is doing."""

from rxneval.finder.result import SearchResult


class SearchProgress:
    """Keeps the best result so far, which outlives an interruption. Subclasses show the stages."""

    def __init__(self) -> None:
        self.best: SearchResult | None = None
        self.step = ""  # such as "step 2 of 3", in a route
        self.stage = ""

    def report(self, stage: str) -> None:
        self.stage = f"{self.step}: {stage}" if self.step else stage

    def keep(self, result: SearchResult) -> None:
        if not self.step:  # one step of a route is no answer for the whole
            self.best = result
