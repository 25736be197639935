"""The bodies of requests and answers."""

from typing import Any

from pydantic import BaseModel, Field

from oodgate.options import Precision
from oodgate.results import Result
from oodgate.summary import Summary


class Problem(BaseModel):
    code: str
    message: str


class Refused(BaseModel):
    """A request that was not scored at all."""

    error: Problem


class ModelName(BaseModel):
    name: str
    id: str


class Scores(BaseModel):
    model: ModelName
    tpr: float
    threshold: float
    results: list[Result] = Field(description="In the order of the images.")


class ModelInUse(Summary, frozen=True):
    precision: Precision = Field(description="The graph in use.")
    device: str
    threshold: float
    max_batch: int
    threads: int


class Status(BaseModel):
    status: str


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
"""For OpenAPI. The handler reads the body itself, to meter it as it arrives."""
