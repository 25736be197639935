"""What is learned from embeddings: the terms of the score, and their fusion."""

from oodgate_training.statistics.scorer import Scorer, fit_scorer

__all__ = ["Scorer", "fit_scorer"]
