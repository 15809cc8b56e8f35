"""How a running search tells its caller what it is doing."""

from rxneval.finder.result import SearchResult


class SearchProgress:
    """Stores the best result so far, for use after an interruption. Subclasses show the stages."""

    def __init__(self) -> None:
        self.best: SearchResult | None = None
        self.step = ""  # such as "step 2 of 3", in a route
        self.stage = ""

    def report(self, stage: str) -> None:
        self.stage = f"{self.step}: {stage}" if self.step else stage

    def set_best(self, result: SearchResult) -> None:
        if not self.step:  # the result of one step is not a result for the whole route
            self.best = result
