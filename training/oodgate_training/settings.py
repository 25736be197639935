"""The settings of `fit`: defaults, then a TOML file, then flags."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from oodgate.errors import OodgateError, one_line
from oodgate.options import DEFAULT_TPR


class FitSettings(BaseModel, frozen=True, extra="forbid"):
    recipe: str = "pretrained"
    backbone: str = "vit_small_patch14_dinov2.lvd142m"
    weights: Path | None = Field(default=None, exclude=True)  # a path is not for the bundle
    input_size: int | None = Field(default=None, ge=16, le=2048)
    labels: bool = True
    tpr: float = Field(default=DEFAULT_TPR, gt=0, lt=1)
    held_out_share: float = Field(default=0.2, gt=0, lt=1)
    max_held_out: PositiveInt = 2000
    epochs: PositiveInt | None = None
    neighbours: PositiveInt = 5
    max_references: int = Field(default=20_000, ge=2)
    seed: int = Field(default=0, ge=0, lt=2**32)

    @classmethod
    def resolve(cls, config: Path | None = None, **flags: Any) -> Self:
        """Flags that are None were not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        try:
            stored = tomllib.loads(config.read_text(encoding="utf-8-sig")) if config else {}
        except ValueError as error:
            raise OodgateError(f"{config} is not valid TOML: {one_line(error)}.") from error
        try:
            return cls.model_validate(stored | given)
        except ValidationError as error:
            problem = error.errors()[0]
            if problem["type"] == "extra_forbidden":
                cause = f"there is no such setting, only {', '.join(cls.model_fields)}"
            else:
                cause = f"{problem['msg'].lower()}; got {problem['input']!r}"
            raise OodgateError(f"Bad setting {problem['loc'][0]}: {cause}.") from error
