"""The baseline: a bundle's graph in plain ONNX Runtime, fed by plain Pillow."""

import io
import os
from collections.abc import Sequence

import numpy as np
from PIL import Image

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort


class PlainModel:
    def __init__(self, path: str, threads: int) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        provider = "CPUExecutionProvider"
        if "CUDAExecutionProvider" in ort.get_available_providers():
            provider = "CUDAExecutionProvider"
            ort.preload_dlls()
        self._session = ort.InferenceSession(path, options, [provider])
        self._size = self._session.get_inputs()[0].shape[1]

    def decode(self, data: bytes) -> np.ndarray:
        image = Image.open(io.BytesIO(data)).convert("RGB")
        return np.asarray(image.resize((self._size, self._size), Image.Resampling.BICUBIC))

    def score(self, images: Sequence[np.ndarray]) -> np.ndarray:
        return self._session.run(["score"], {"pixels": np.stack(images)})[0]
