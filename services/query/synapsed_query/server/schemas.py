"""Tool schemas that every client takes: small, with no reference, union or numeric enum."""

from typing import Any

import msgspec

Schema = dict[str, Any]

_DROPPED = ("title", "discriminator", "propertyNames")


def input_schema(request_type: type) -> Schema:
    return _Flattener(request_type, for_input=True).schema


def output_schema(result_type: type) -> Schema:
    return _Flattener(result_type, for_input=False).schema


class _Flattener:
    """An input schema may offer less than we take. An output schema must allow all that we send."""

    def __init__(self, root: type, for_input: bool) -> None:
        original = msgspec.json.schema(root)
        self._definitions = original.pop("$defs", {})
        self._for_input = for_input
        self.schema = self._flatten(original, ())

    def _flatten(self, schema: Schema, enclosing: tuple[str, ...]) -> Schema:
        flat = {key: value for key, value in schema.items() if key not in _DROPPED}
        if reference := flat.pop("$ref", None):
            if reference in enclosing:
                return {"type": "object"}
            definition = dict(self._definitions[reference.rpartition("/")[2]])
            # A class's docstring is written for us, not for the model.
            definition.pop("description", None)
            return self._flatten(definition | flat, (*enclosing, reference))
        if choices := flat.pop("anyOf", None):
            offered = next(choice for choice in choices if choice.get("type") != "null")
            return self._flatten(offered | flat, enclosing) if self._for_input else {}
        if values := flat.pop("enum", None):
            flat |= self._enumeration(values)
        if "properties" in flat:
            flat["properties"] = {
                name: self._flatten(field, enclosing) for name, field in flat["properties"].items()
            }
        if flat.get("type") == "array":
            flat.pop("prefixItems", None)
            flat["items"] = self._flatten(flat.get("items") or {}, enclosing)
        if extra := flat.pop("additionalProperties", None):
            flat["additionalProperties"] = self._flatten(extra, enclosing)
        if not flat.get("required"):
            flat.pop("required", None)
        if not (self._for_input and flat.get("default")):
            flat.pop("default", None)
        return flat

    def _enumeration(self, values: list[Any]) -> Schema:
        if None in values and not self._for_input:
            return {}
        values = [value for value in values if value is not None]
        if all(isinstance(value, str) for value in values):
            return {"type": "string", "enum": values}
        if all(isinstance(value, bool) for value in values):
            return {"type": "boolean"}
        return {"type": "integer", "minimum": min(values), "maximum": max(values)}
