"""Tool schemas that every client takes: small, with no reference, union or numeric enum."""

from collections.abc import Callable
from typing import Any

import msgspec

Schema = dict[str, Any]

# Every character is paid for in each conversation, and these tell a model nothing.
_DROPPED = (
    *("title", "discriminator", "propertyNames", "prefixItems"),
    # Limits that are seldom met, and that a refusal then names.
    *("minLength", "maxLength", "maxItems", "exclusiveMinimum"),
)


def input_schema(request_type: type) -> Schema:
    """It may offer less than we take, such as one side of a union."""
    return _flat_schema(
        request_type, lambda choices: next(c for c in choices if c.get("type") != "null")
    )


def output_schema(result_type: type, brief: bool = False) -> Schema:
    """It must allow all that we send, so a union is left open. A brief one stops at the top."""
    schema = _flat_schema(result_type, lambda _: {})
    if not brief:
        return schema
    fields = schema["properties"]
    properties = {name: {"type": f["type"]} if "type" in f else {} for name, f in fields.items()}
    return {"type": "object", "properties": properties}


def any_value(annotation: type) -> Schema:
    """msgspec describes ``Any`` but not ``object``."""
    if annotation is not object:
        raise NotImplementedError
    return {"description": "Any JSON value."}


def _flat_schema(root: type, for_union: Callable[[list[Schema]], Schema]) -> Schema:
    original = msgspec.json.schema(root, schema_hook=any_value)
    definitions = original.pop("$defs")

    def flatten(schema: Schema, enclosing: tuple[str, ...]) -> Schema:
        flat = {key: value for key, value in schema.items() if key not in _DROPPED}
        if reference := flat.pop("$ref", None):
            if reference in enclosing:
                return {"type": "object"}
            definition = dict(definitions[reference.rpartition("/")[2]])
            # A class's docstring is written for us, not for the model.
            definition.pop("description", None)
            return flatten(definition | flat, (*enclosing, reference))
        if choices := flat.pop("anyOf", None):
            return flatten(for_union(choices) | flat, enclosing)
        if values := flat.pop("enum", None):
            allowed = _enumeration([value for value in values if value is not None])
            flat |= for_union([allowed, {"type": "null"}]) if None in values else allowed
        if fields := flat.get("properties"):
            flat["properties"] = {name: flatten(f, enclosing) for name, f in fields.items()}
        if flat.get("type") == "array":
            flat["items"] = flatten(flat.get("items") or {}, enclosing)
        if extra := flat.pop("additionalProperties", None):
            flat["additionalProperties"] = flatten(extra, enclosing)
        return {key: v for key, v in flat.items() if v or key not in ("required", "default")}

    return flatten(original, ())


def _enumeration(values: list[Any]) -> Schema:
    if all(isinstance(value, str) for value in values):
        return {"type": "string", "enum": values}
    return {"type": "integer", "minimum": min(values), "maximum": max(values)}
