"""Pick the fastest graph that is right on this machine."""

import logging
from collections.abc import Mapping
from pathlib import Path

from oodgate.errors import OodgateError
from oodgate.options import Device, Precision, PrecisionChoice
from oodgate.runtime.graph import Graph
from oodgate.runtime.probes import Probes
from oodgate.runtime.sessions import GraphError, resolve_device

_FAST: dict[str, Precision] = {"cpu": "int8", "cuda": "float16"}
_log = logging.getLogger(__name__)


def select_graph(
    models: Mapping[Precision, Path | bytes],
    probes: Probes,
    device: Device = "auto",
    precision: PrecisionChoice = "auto",
    max_batch: int | None = None,
) -> Graph:
    """The device's fast graph or else float32, whichever first reproduces the probes."""
    if precision != "auto" and precision not in models:
        raise OodgateError(f"The bundle has no {precision} graph, only {', '.join(models)}.")
    if device == "cuda" and precision == "int8":
        raise OodgateError("The int8 graph runs on CPUs only.")
    hardware = resolve_device("cpu" if device == "auto" and precision == "int8" else device)
    wanted: list[Precision] = [_FAST[hardware], "float32"] if precision == "auto" else [precision]
    failures: list[str] = []
    for candidate in filter(models.__contains__, wanted):
        try:
            graph = Graph(models[candidate], candidate, hardware, max_batch)
            probes.check(graph)
            graph.warm(probes.pixels[0])
        except GraphError as error:
            failures.append(str(error))
            continue
        if failures:
            _log.warning("%s Using %s.", " ".join(failures), candidate)
        return graph
    raise OodgateError(f"No graph gives the right results on this {hardware}. {' '.join(failures)}")
