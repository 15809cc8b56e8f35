"""Optional dependencies."""

from importlib.util import find_spec

from rxneval.errors import InputError

_MODULE_OF = {"cluster": "distributed", "dft": "pyscf", "openenv": "openenv"}


def require_extra(extra: str) -> None:
    """Refuse to go on without an extra, and say how to install it."""
    if find_spec(module := _MODULE_OF[extra]) is None:
        raise InputError(f'This needs the package {module}: pip install "rxneval[{extra}]"')
