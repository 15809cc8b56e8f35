"""Running one benchmark in the test's own process."""

from rxneval.api.planning import plan
from rxneval.runs.benchmark import Commons
from rxneval.runs.runner import run

# Nothing but the work is sent, and a failure is not waited out.
PLAIN = {"timeout": 60, "retries": 0, "wait": 0, "check": False}


def summary_of(task, model, out, **options):
    with Commons() as commons:
        run(planned := plan([model], [task], out, PLAIN | options, commons, True))
        return planned[0].summary()


def estimate_of(task, model, out, **options):
    with Commons() as commons:
        return plan([model], [task], out, options, commons, True)[0].estimate()
