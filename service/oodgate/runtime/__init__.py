"""Running ONNX graphs: sessions, the probe check, and the queue that feeds them."""

from oodgate.runtime.graph import Graph, Outputs
from oodgate.runtime.pipeline import Pipeline, Reading
from oodgate.runtime.probes import Probes
from oodgate.runtime.selection import select_graph
from oodgate.runtime.sessions import GraphError, resolve_device

__all__ = [
    "Graph",
    "GraphError",
    "Outputs",
    "Pipeline",
    "Probes",
    "Reading",
    "resolve_device",
    "select_graph",
]
