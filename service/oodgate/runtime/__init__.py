"""Running ONNX graphs: sessions, the probe check, and the queue that feeds them."""

from oodgate.runtime.graph import Graph, GraphError, Outputs
from oodgate.runtime.pipeline import Pipeline, Reading
from oodgate.runtime.probes import Probes
from oodgate.runtime.selection import select_graph

__all__ = ["Graph", "GraphError", "Outputs", "Pipeline", "Probes", "Reading", "select_graph"]
