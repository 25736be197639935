"""A recipe yields a backbone. Every later step of `fit` is shared."""

from collections.abc import Callable

from oodgate.errors import OodgateError
from oodgate_training.networks.backbone import Backbone
from oodgate_training.recipes import pretrained
from oodgate_training.settings import FitSettings
from oodgate_training.survey import ImageSet

Recipe = Callable[[ImageSet, FitSettings], Backbone]

RECIPES: dict[str, Recipe] = {"pretrained": pretrained.backbone}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise OodgateError(f"Unknown recipe {name}. The recipes are: {', '.join(RECIPES)}.")
    return RECIPES[name]
