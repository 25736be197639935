"""What the OpenAPI spec says of bodies and refusals that FastAPI cannot see for itself."""

from typing import Any

from pydantic import BaseModel

Answers = dict[int | str, dict[str, Any]]


def refusal_docs(body: type[BaseModel], *only: int) -> Answers:
    reasons = {
        400: "The request is malformed, holds no image, or must name a model.",
        401: "The API key is missing or wrong.",
        404: "There is no such model.",
        408: "The upload stalled.",
        413: "The request is too large.",
        422: "A parameter is not valid.",
        503: "Overloaded or unable: wait for `Retry-After` seconds.",
    }
    return {status: {"model": body, "description": reasons[status]} for status in only or reasons}


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """The body of a route that reads it by itself."""
    schema = model.model_json_schema()
    parts = schema.pop("$defs")

    def inline(node: Any) -> Any:
        if isinstance(node, dict):
            node = parts[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
            return {key: inline(value) for key, value in node.items()}
        return [inline(item) for item in node] if isinstance(node, list) else node

    content = {"application/json": {"schema": inline(schema)}}
    return {"requestBody": {"required": True, "content": content}}


def _list_of(field: str, item: dict[str, str]) -> dict[str, Any]:
    properties = {field: {"type": "array", "items": item, "minItems": 1}}
    return {"schema": {"type": "object", "properties": properties, "required": [field]}}


_FILE = {"type": "string", "format": "binary"}

SCORE_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": _list_of("files", _FILE),
        "application/octet-stream": {"schema": _FILE},
        "application/json": _list_of("images", {"type": "string", "contentEncoding": "base64"}),
    },
}
"""The handler reads the body itself, to meter it as it arrives."""
