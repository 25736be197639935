"""The verdict on one image, the same in Python, on the command line and over HTTP."""

from pydantic import BaseModel, Field

from oodgate.errors import ImageErrorCode


class Failure(BaseModel, frozen=True):
    code: ImageErrorCode
    message: str


class Result(BaseModel, frozen=True):
    """Either a score with its verdict, or an error."""

    name: str
    score: float | None = Field(default=None, description="Higher is more OOD.")
    p_value: float | None = Field(
        default=None, description="The share of normal images that score at least as high."
    )
    is_ood: bool | None = Field(default=None, description="score > threshold")
    label: str | None = Field(default=None, description="The class, if `fit` had labels.")
    frames: int | None = Field(
        default=None, description="The number of frames, if several. The first is scored."
    )
    error: Failure | None = None
