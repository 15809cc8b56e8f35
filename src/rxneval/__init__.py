"""Measure how well AI models understand chemical reactions.

The names in `__all__` are the public interface. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rxneval.api.evaluation import evaluate as evaluate
    from rxneval.api.evaluation import evaluate_async as evaluate_async
    from rxneval.api.finding import FindResult as FindResult
    from rxneval.api.finding import find_ts as find_ts
    from rxneval.api.folders import merge as merge
    from rxneval.api.folders import score_ts as score_ts
    from rxneval.api.folders import verify as verify
    from rxneval.api.results import Results as Results
    from rxneval.api.results import load_results as load_results
    from rxneval.api.sweeps import sweep as sweep
    from rxneval.chem.editing.editor import Edit as Edit
    from rxneval.chem.editing.editor import apply_edits as apply_edits
    from rxneval.chem.editing.measure import measure as measure
    from rxneval.chem.formats.interop import from_ase as from_ase
    from rxneval.chem.formats.interop import from_rdkit as from_rdkit
    from rxneval.chem.formats.interop import to_ase as to_ase
    from rxneval.chem.formats.interop import to_rdkit as to_rdkit
    from rxneval.chem.formats.structure_files import read_structure as read_structure
    from rxneval.chem.formats.xyz import format_xyz as format_xyz
    from rxneval.chem.formats.xyz import parse_xyz as parse_xyz
    from rxneval.chem.formats.xyz import read_xyz as read_xyz
    from rxneval.chem.mapping import AtomMap as AtomMap
    from rxneval.chem.mapping import map_reaction as map_reaction
    from rxneval.chem.reaction import Reaction as Reaction
    from rxneval.chem.reaction import parse_reaction as parse_reaction
    from rxneval.chem.structure import Structure as Structure
    from rxneval.errors import InputError as InputError
    from rxneval.errors import RxnevalError as RxnevalError
    from rxneval.errors import UnfinishedError as UnfinishedError
    from rxneval.qc.validate import validate_guess as validate_guess
    from rxneval.qc.verdict import Verdict as Verdict
    from rxneval.runs.verification import Verification as Verification
    from rxneval.ts.environment import Environment as Environment
    from rxneval.ts.episode import Observation as Observation

# Imported on first use, so that the command starts quickly.
_MODULE_OF = {
    "AtomMap": "chem.mapping",
    "Edit": "chem.editing.editor",
    "Environment": "ts.environment",
    "FindResult": "api.finding",
    "InputError": "errors",
    "Observation": "ts.episode",
    "Reaction": "chem.reaction",
    "Results": "api.results",
    "RxnevalError": "errors",
    "Structure": "chem.structure",
    "UnfinishedError": "errors",
    "Verdict": "qc.verdict",
    "Verification": "runs.verification",
    "apply_edits": "chem.editing.editor",
    "evaluate": "api.evaluation",
    "evaluate_async": "api.evaluation",
    "find_ts": "api.finding",
    "format_xyz": "chem.formats.xyz",
    "from_ase": "chem.formats.interop",
    "from_rdkit": "chem.formats.interop",
    "load_results": "api.results",
    "map_reaction": "chem.mapping",
    "measure": "chem.editing.measure",
    "merge": "api.folders",
    "parse_reaction": "chem.reaction",
    "parse_xyz": "chem.formats.xyz",
    "read_structure": "chem.formats.structure_files",
    "read_xyz": "chem.formats.xyz",
    "score_ts": "api.folders",
    "sweep": "api.sweeps",
    "to_ase": "chem.formats.interop",
    "to_rdkit": "chem.formats.interop",
    "validate_guess": "qc.validate",
    "verify": "api.folders",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rxneval' has no attribute {name!r}")
    return getattr(import_module(f"rxneval.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
