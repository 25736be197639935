"""False pages on normal traffic, and the time to a page when the OOD rate rises."""

import argparse

import numpy as np

from benchmarks.harness import print_table
from benchmarks.traffic import Traffic

DAY = 24 * 60
IMAGES_A_MINUTE = (1, 60, 6000)


def false_pages(random: np.random.Generator, rate: float) -> int:
    """In 30 days. Every start counts, even one that `keep_firing_for` would join to the last."""
    alarming = Traffic.simulate(random, rate, [(30 * DAY, None)]).alarming()
    return int((np.diff(alarming, prepend=False) & alarming).sum())


def minutes_to_page(random: np.random.Generator, rate: float, ood: float) -> float:
    traffic = Traffic.simulate(random, rate, [(DAY, None), (2 * DAY, ood)])
    alarming = traffic.alarming()[DAY * 60 // traffic.step_seconds :]
    return (alarming.argmax() + 1) * traffic.step_seconds / 60 if alarming.any() else np.inf


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--runs", type=int, default=1000, help="each draws its own threshold")
    runs, random = range(options.parse_args().runs), np.random.default_rng(2027)
    rows = []
    for rate in IMAGES_A_MINUTE:
        pages = np.array([false_pages(random, rate) for _ in runs])
        rows.append([f"{rate:,}", f"{pages.mean():.3f}", f"{np.mean(pages > 0):.1%}"])
        for ood in (0.5, 0.25):
            minutes = [minutes_to_page(random, rate, ood) for _ in runs]
            quantiles = np.quantile(minutes, [0.5, 0.99, 1], method="higher")
            rows[-1].append(" / ".join(f"{value:g}" for value in quantiles))
    delays = (f"minutes to page at {ood}: median / 99% / longest" for ood in ("50%", "25%"))
    print_table(("images a minute", "false pages in 30 days", "runs with any", *delays), rows)


if __name__ == "__main__":
    main()
