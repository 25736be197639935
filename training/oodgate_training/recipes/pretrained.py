"""The default recipe: a pretrained backbone, left frozen."""

from oodgate_training.networks import timm_models
from oodgate_training.networks.backbone import Backbone
from oodgate_training.settings import FitSettings
from oodgate_training.survey import ImageSet


def backbone(images: ImageSet, settings: FitSettings) -> Backbone:
    if settings.weights:
        return timm_models.from_file(settings.backbone, settings.input_size, settings.weights)
    return timm_models.from_hub(settings.backbone, settings.input_size)
