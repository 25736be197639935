"""The auto-encoder over a backbone's features."""

from torch import nn


class AutoEncoder(nn.Sequential):
    """An MLP of widths d, d/2, d/4, d/2, d, with a ReLU after the first layer of each half.

    Luo, Zhou, Bae and Yun, Applied Sciences 13(23), 12930.
    """

    def __init__(self, features: int) -> None:
        hidden, latent = features // 2, features // 4
        super().__init__(
            nn.Linear(features, hidden),
            nn.ReLU(),
            nn.Linear(hidden, latent),
            nn.Linear(latent, hidden),
            nn.ReLU(),
            nn.Linear(hidden, features),
        )
