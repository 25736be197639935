"""The bodies of requests and answers."""

from pydantic import BaseModel, Field

from oodgate.options import Precision
from oodgate.results import Result
from oodgate.summary import Summary


class Choices(BaseModel, frozen=True):
    """What a request may ask for beside its images."""

    tpr: float | None = Field(None, gt=0, lt=1, description="Another TPR, for this answer only.")
    source: str | None = Field(None, max_length=128, description="The camera or customer.")
    monitor: bool = Field(True, description="Count this request in the OOD metrics.")


class ModelChoices(Choices, frozen=True):
    model: str | None = Field(None, description="Which one, if several are served.")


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
