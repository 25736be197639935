"""A graph behind LitServe, with one single-threaded worker a core."""

import argparse

import litserve
import numpy as np
from fastapi import Request
from joblib import cpu_count

from benchmarks.plain import PlainModel


class Scorer(litserve.LitAPI):
    def __init__(self, graph: str) -> None:
        super().__init__(api_path="/score")
        self.graph = graph

    def setup(self, device: str) -> None:
        self.model = PlainModel(self.graph, threads=1)

    def decode_request(self, request: Request) -> np.ndarray:
        return self.model.decode(request["file"].file.read())

    def predict(self, pixels: np.ndarray) -> dict[str, float]:
        return {"score": float(self.model.score([pixels])[0])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--port", type=int, required=True)
    arguments = parser.parse_args()
    server = litserve.LitServer(
        Scorer(arguments.graph),
        accelerator="cpu",
        workers_per_device=cpu_count(),
        healthcheck_path="/readyz",
    )
    server.run(
        "127.0.0.1",
        arguments.port,
        num_api_servers=1,
        log_level="error",
        generate_client_file=False,
    )
