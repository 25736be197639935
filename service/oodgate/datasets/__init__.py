"""DATA: folders, image files and Parquet files, as one stream of samples."""

from oodgate.datasets.dataset import Dataset
from oodgate.datasets.sample import Sample

__all__ = ["Dataset", "Sample"]
