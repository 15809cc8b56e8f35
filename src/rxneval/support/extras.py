"""Optional dependencies."""

from importlib.util import find_spec

from rxneval.errors import InputError

_MODULE_OF = {"cluster": "distributed", "dft": "pyscf", "openenv": "openenv"}


def require_extra(extra: str) -> None:
    """Raise InputError, with the command to install it, if an optional extra is missing."""
    module = _MODULE_OF[extra]
    if find_spec(module) is None:
        raise InputError(f'This needs the package {module}: pip install "rxneval[{extra}]"')
