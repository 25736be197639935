"""The bundle: the folder that `fit` writes and every other command reads."""

from oodgate.bundle.manifest import BackboneSource, Description, Manifest
from oodgate.bundle.reading import Bundle
from oodgate.bundle.writing import check_destination, write_bundle

__all__ = [
    "BackboneSource",
    "Bundle",
    "Description",
    "Manifest",
    "check_destination",
    "write_bundle",
]
