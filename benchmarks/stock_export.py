"""A bundle's network as PyTorch's exporter writes it by default, with none of our tuning."""

from pathlib import Path

import torch

from oodgate.bundle import Bundle
from oodgate_training.checkpoint import Checkpoint
from oodgate_training.export.tracing import quiet


class _Whole(torch.nn.Module):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.backbone, self.scorer = checkpoint.backbone, checkpoint.scorer

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.scorer(torch.nn.functional.normalize(self.backbone(pixels)))[0]


def stock_export(bundle: Path) -> Path:
    path = bundle.with_suffix(".stock.onnx")
    network = _Whole(Checkpoint.from_bundle(Bundle.open(bundle))).eval()
    size = network.backbone.input_size
    example = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    with quiet():
        torch.onnx.export(network, (example,), path, output_names=["score"], verbose=False)
    return path
