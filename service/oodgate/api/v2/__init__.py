"""The bodies of the Open Inference Protocol, version 2, with its binary tensor extension."""

HEADER_LENGTH = "Inference-Header-Content-Length"
"""The header that gives the length of the JSON, where raw tensors follow it."""
