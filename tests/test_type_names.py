"""A type's name has one meaning in the whole source."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import rxneval

SOURCE = Path(rxneval.__file__).parent
_TYPE_NAME = re.compile(r"_?[A-Z]\w*[a-z]\w*")  # not a constant, nor a type variable such as T


def type_names(source):
    """Yield the classes and the aliases that a module defines."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (
                each.id for target in targets for each in ast.walk(target) if hasattr(each, "id")
            )
            yield from (name for name in names if _TYPE_NAME.fullmatch(name) and name != "T_co")


def test_no_type_name_is_defined_twice():
    homes = defaultdict(list)
    for file in sorted(SOURCE.rglob("*.py")):
        for name in set(type_names(file.read_text("utf-8"))):
            homes[name].append(file.relative_to(SOURCE).as_posix())
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def test_classes_and_aliases_count_and_constants_do_not():
    source = "class Bond: ...\nPair = tuple[int, int]\nMAX_ATOMS = 9\nT = TypeVar('T')"
    assert list(type_names(source)) == ["Bond", "Pair"]
