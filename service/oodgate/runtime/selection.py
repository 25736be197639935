"""Pick the fastest graph that is right on this machine."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

from oodgate.errors import OodgateError
from oodgate.options import Device, Precision, PrecisionChoice
from oodgate.runtime.graph import Graph, GraphError, NoGpuError, has_cuda_build
from oodgate.runtime.probes import Probes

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
    if device not in get_args(Device):
        raise OodgateError(f"The device must be auto, cpu or cuda; got {device!r}.")
    if precision != "auto" and precision not in models:
        raise OodgateError(f"The bundle has no {precision} graph, only {', '.join(models)}.")
    if device == "cuda" and precision == "int8":
        raise OodgateError("The int8 graph runs on CPUs only.")
    if device == "auto" and precision != "int8" and has_cuda_build():
        try:
            return _first_right(models, probes, "cuda", precision, max_batch)
        except NoGpuError as error:
            _log.warning("%s Using the CPU.", error)
    return _first_right(models, probes, "cuda" if device == "cuda" else "cpu", precision, max_batch)


def _first_right(
    models: Mapping[Precision, Path | bytes],
    probes: Probes,
    device: Literal["cpu", "cuda"],
    precision: PrecisionChoice,
    max_batch: int | None,
) -> Graph:
    wanted: list[Precision] = [_FAST[device], "float32"] if precision == "auto" else [precision]
    failures: list[str] = []
    for candidate in filter(models.__contains__, wanted):
        try:
            graph = Graph(models[candidate], candidate, device, max_batch)
            probes.check(graph)
            graph.warm(probes.pixels[0])
        except GraphError as error:
            failures.append(str(error))
            continue
        if failures:
            _log.warning("%s Using %s.", " ".join(failures), candidate)
        return graph
    raise OodgateError(f"No graph gives the right results on this {device}. {' '.join(failures)}")
