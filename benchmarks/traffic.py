"""Simulated traffic, and when the rule OodgateOodRateHigh holds on it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from oodgate.calibration import Calibration

SOURCES = 20
BURST = 10
HELD_OUT = 180
EXPECTED = 0.05
WINDOW_MINUTES = (10, 60, 360, 1440)


@dataclass(frozen=True)
class Traffic:
    """Bursts arrive at random. A burst's frames all get one verdict, which is the worst case."""

    step_seconds: int
    bursts: np.ndarray
    """(steps, sources, 2): accepted and flagged."""

    @classmethod
    def simulate(
        cls,
        random: np.random.Generator,
        images_a_minute: float,
        phases: list[tuple[int, float | None]],
        step_seconds: int = 30,
    ) -> Traffic:
        """Each phase is its minutes and its OOD rate, or None for normal traffic."""
        # With uniform scores, the share of normal images above a threshold is 1 - threshold.
        normal = 1 - Calibration(random.random(HELD_OUT)).threshold(1 - EXPECTED)
        volumes = random.dirichlet(np.full(SOURCES, 2)) * images_a_minute / BURST
        bursts = []
        for minutes, rate in phases:
            rate = normal if rate is None else rate
            means = np.outer(volumes * step_seconds / 60, [1 - rate, rate])
            bursts.append(random.poisson(means, (minutes * 60 // step_seconds, SOURCES, 2)))
        return cls(step_seconds, np.concatenate(bursts))

    def alarming(self) -> np.ndarray:
        """The rule's condition after each step. Prometheus takes minutes for a month that this
        takes milliseconds for; tests/deployment/test_simulation.py holds the two together."""
        totals = self.bursts.sum(1).cumsum(0)
        alarming, decided = np.zeros((2, len(totals)), bool)
        for minutes in WINDOW_MINUTES:
            steps = minutes * 60 // self.step_seconds
            counts = totals - np.pad(totals, [(steps, 0), (0, 0)])[: len(totals)]
            size = counts.sum(1)
            share = counts[:, 1] / np.maximum(size, 1)
            pooled = (counts[:, 1] + HELD_OUT * EXPECTED) / (size + HELD_OUT)
            evidence = size * _divergence(share, pooled) + HELD_OUT * _divergence(EXPECTED, pooled)
            large = share * (1 - EXPECTED) > 2 * EXPECTED * (1 - share)
            alarming |= ~decided & large & (evidence > 10)
            decided |= np.where(large, evidence > 10, size >= 50)
        return alarming


def _divergence(p: np.ndarray | float, q: np.ndarray) -> np.ndarray:
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)
