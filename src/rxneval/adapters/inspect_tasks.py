"""`inspect eval rxneval/ts`, `rxneval/sfqa` and `rxneval/fdqa`.

Each sample is evaluated by the same benchmark as in `rxneval run`, and scored by the same function.
Inspect imports this module whenever it starts, so the rest of rxneval loads only on use.
"""

from typing import Any

from inspect_ai import Task, task
from inspect_ai._util.error import PrerequisiteError

from rxneval.errors import InputError


class _OptionError(PrerequisiteError, InputError):
    """Inspect prints a `PrerequisiteError` with no traceback."""


@task
def ts(**kwargs: Any) -> Task:
    """TSBench: build transition states, which GFN2-xTB judges."""
    return _task("ts", kwargs)


@task
def sfqa(**kwargs: Any) -> Task:
    """RxnBench SF-QA: questions about one reaction scheme."""
    return _task("sfqa", kwargs)


@task
def fdqa(**kwargs: Any) -> Task:
    """RxnBench FD-QA: questions about a whole article."""
    return _task("fdqa", kwargs)


def _task(name: str, options: dict[str, Any]) -> Task:
    from rxneval.adapters.inspect_bridge import Bridge

    try:
        return Bridge(name, options).task()
    except InputError as error:
        raise _OptionError(str(error)) from None
