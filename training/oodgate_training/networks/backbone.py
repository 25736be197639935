"""A feature extractor that takes uint8 pixels."""

import torch
from torch import Tensor, nn

from oodgate.bundle import BackboneSource


class Backbone(nn.Module):
    """Wraps a timm network without a classifier, and holds its input normalisation."""

    mean: Tensor
    gain: Tensor

    def __init__(self, network: nn.Module, source: BackboneSource, input_size: int) -> None:
        super().__init__()
        self.network = network
        self.source = source
        self.input_size = input_size
        config: dict[str, tuple[float, ...]] = vars(network)["pretrained_cfg"]
        mean, std = (255 * torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("gain", 1 / std, persistent=False)
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, size, size, 3) uint8 -> (batch, features)."""
        images = (pixels.permute(0, 3, 1, 2).float() - self.mean) * self.gain
        features: Tensor = self.network(images)
        return features
