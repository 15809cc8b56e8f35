"""Running one benchmark in the test's own process."""

from rxneval.api.planning import plan
from rxneval.runs.benchmark import SharedResources
from rxneval.runs.runner import run

# Nothing but the work is sent, and a failure is not waited out.
PLAIN = {"timeout": 60, "retries": 0, "wait": 0, "check": False}


def summary_of(task, model, out, **options):
    with SharedResources() as resources:
        run(planned := plan([model], [task], out, PLAIN | options, resources, True))
        return planned[0].summary()


def estimate_of(task, model, out, **options):
    with SharedResources() as resources:
        return plan([model], [task], out, options, resources, True)[0].estimate()
