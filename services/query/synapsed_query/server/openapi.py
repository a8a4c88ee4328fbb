"""The OpenAPI document. Litestar's own reads handler signatures, which ours do not have."""

from collections.abc import Sequence
from typing import Any

import msgspec

from synapsed_query.operation import Operation
from synapsed_query.server.rest import PATH_PARAMETER
from synapsed_query.server.schemas import any_value
from synapsed_shared import __version__

Schema = dict[str, Any]

_CALLER = {
    "workspace": "The caller's folder, which decides what a request with no scopes reads.",
    "graph": "The knowledge-graph namespace.",
}


class Error(msgspec.Struct):
    error: str


class Health(msgspec.Struct):
    ok: bool
    version: str


def openapi_document(operations: Sequence[Operation[Any, Any]]) -> Schema:
    types = [Error, Health, *(t for o in operations for t in (o.request_type, o.result_type))]
    schemas, components = msgspec.json.schema_components(
        types, schema_hook=any_value, ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(types, schemas, strict=True))

    def responses(result_type: type) -> Schema:
        return {
            "200": {"description": "The result.", "content": _json(schema_of[result_type])},
            "default": {"description": "Why it failed.", "content": _json(schema_of[Error])},
        }

    health = {"operationId": "health", "security": [], "responses": responses(Health)}
    paths: dict[str, Schema] = {"/health": {"get": health}}
    for operation in operations:
        request = components[schema_of[operation.request_type]["$ref"].rpartition("/")[2]]
        for number, route in enumerate(operation.routes, start=1):
            method, path = route.split()
            paths.setdefault(path, {})[method.lower()] = {
                "operationId": operation.name + (f"_{number}" if number > 1 else ""),
                "description": operation.description,
                **_inputs(method, path, request),
                "responses": responses(operation.result_type),
            }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Synapsed", "version": __version__},
        "paths": paths,
        "security": [{"bearer": []}, {"query": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "query": {"type": "apiKey", "in": "query", "name": "token"},
            },
        },
    }


def _inputs(method: str, path: str, request: Schema) -> Schema:
    """Each field goes in the path if that names it, else in the query string or the body."""
    fields = dict(request.get("properties", {}))
    in_path = PATH_PARAMETER.findall(path)
    required = [name for name in request.get("required", []) if name not in in_path]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": fields.pop(name)}
        for name in in_path
    ]
    parameters += [
        {"name": name, "in": "query", "description": description, "schema": {"type": "string"}}
        for name, description in _CALLER.items()
        if name not in fields
    ]
    if method in ("GET", "DELETE"):
        parameters += [
            {"name": name, "in": "query", "required": name in required, "schema": schema}
            for name, schema in fields.items()
        ]
        return {"parameters": parameters}
    body = request | {"properties": fields, "required": required}
    return {
        "parameters": parameters,
        "requestBody": {"required": bool(required), "content": _json(body)},
    }


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
