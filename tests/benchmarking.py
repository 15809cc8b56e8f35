"""Running one benchmark in the test's own process."""

from rxneval.api.planning import benchmark_for
from rxneval.runs.benchmark import Commons
from rxneval.runs.runner import run

# Nothing but the work is sent, and a failure is not waited out.
PLAIN = {"timeout": 60, "retries": 0, "wait": 0, "check": False}


def summary_of(task, model, out, **options):
    with Commons() as commons:
        run([benchmark := benchmark_for(task, model, out, PLAIN | options, commons)])
        return benchmark.summary()


def estimate_of(task, model, out, **options):
    with Commons() as commons:
        return benchmark_for(task, model, out, options, commons).estimate()
