"""Tools that a model may call, described once by a Pydantic model of their arguments."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from rxneval.errors import InputError

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_MAX_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Tool(Generic[T_co]):
    """`run` takes an instance of `arguments`, and raises `InputError` for the caller's mistake."""

    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], T_co]

    def call(self, arguments: dict[str, Any]) -> T_co:
        """Check the arguments and run the tool. Raises `InputError` if they are not valid."""
        try:
            parsed = self.arguments.model_validate(
                _decode_nested_json(arguments, flat_schema(self.arguments))
            )
        except ValidationError as error:
            details = (
                f"{'.'.join(map(str, detail['loc']))[:80]}: {detail['msg']}"
                for detail in error.errors()[:_MAX_ERRORS_SHOWN]
            )
            message = f"Bad arguments for {self.name}. {'; '.join(details)}."
            if examples := self.arguments.model_json_schema().get("examples"):
                message += f" Call it again in this form: {json.dumps(examples[0])}"
            raise InputError(message) from error
        return self.run(parsed)


def call_tool(tools: Sequence[Tool[T]], name: str, arguments: Any) -> T:
    """Run the tool of that name. Raises `InputError` for an unknown name or bad arguments."""
    for tool in tools:
        if tool.name == name:
            return tool.call(arguments)
    known = ", ".join(tool.name for tool in tools)
    raise InputError(f"There is no tool {str(name)[:80]!r}. Use {known}.")


def _decode_nested_json(value: Any, schema: dict[str, Any]) -> Any:
    """Decode the lists and objects that a server's tool parser has delivered as JSON text."""
    if isinstance(value, str) and schema.get("type") in ("array", "object"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list) and "items" in schema:
        return [_decode_nested_json(item, schema["items"]) for item in value]
    if isinstance(value, dict) and (properties := schema.get("properties")):
        return {
            key: _decode_nested_json(item, properties.get(key, {})) for key, item in value.items()
        }
    return value


def flat_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    """Return a JSON schema with no references and no unions, which many providers refuse."""
    return _simplified(arguments, lambda node: node.get("required", []))


def portable_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    """Return a flat schema in which every field is required, as servers in strict mode demand."""
    return _simplified(arguments, lambda node: [*node["properties"]])


def _simplified(
    arguments: type[BaseModel], required: Callable[[dict[str, Any]], list[str]]
) -> dict[str, Any]:
    schema = arguments.model_json_schema()

    def simplified(node: dict[str, Any]) -> dict[str, Any]:
        node = {**node.get("anyOf", [{}])[0], **node}  # an optional value
        if "$ref" in node:
            shared = schema["$defs"][node["$ref"].rpartition("/")[2]]
            node = {**shared, "description": None, **node}
        plain = {key: node[key] for key in ("type", "description", "enum") if node.get(key)}
        if "items" in node:
            plain["items"] = simplified(node["items"])
        if "properties" in node:
            plain["properties"] = {
                key: simplified(child) for key, child in node["properties"].items()
            }
            plain |= {"required": required(node), "additionalProperties": False}
        return plain

    return simplified({**schema, "description": None})
