"""Offline training: images in, a bundle out."""

import os

# Read by the Hugging Face client when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
