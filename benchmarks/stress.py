"""The service at ten times its capacity, and its memory over a long run."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import uvloop

from benchmarks.flood import Flood
from benchmarks.harness import OODGATE, enlarged, files_in, fitted, parser, print_table
from benchmarks.load import CLIENTS, Server, answers, serving

LARGE_EVERY = 20
TIMEOUTS = (120, 5)


def overload(
    server: Server, images: list[bytes], times: float, seconds: float, patience: float
) -> list[str]:
    before = server.load(images, CLIENTS, 15).rate
    flood, health, memory = Flood(server.port, images, patience), [], []
    with ThreadPoolExecutor(1) as pool:
        flooding = pool.submit(uvloop.run, flood.run(times * before, seconds))
        while not flooding.done():
            asked = time.perf_counter()
            healthy = answers(server.port, "/healthz") and answers(server.port, "/readyz")
            health.append(time.perf_counter() - asked if healthy else np.inf)
            memory.append(server.process.memory_info().rss / 1e6)
            time.sleep(0.25)
        flooding.result()
    after = server.load(images, CLIENTS, 15).rate
    good = sum(moment < seconds for moment in flood.scored_at) / seconds
    statuses = (
        f"{status or 'left'}: {len(own):,} in {np.median(own):.1f} / {max(own):.1f} s"
        for status, own in flood.seconds.items()
    )
    share = good / np.mean([before, after])
    rates = (f"{before:.1f}, {after:.1f}", f"{times * before:.0f}", f"{good:.1f} ({share:.0%})")
    extremes = (f"{max(health):.2f}", f"{max(memory):.0f}")
    return [f"{patience:g}", *rates, *extremes, "; ".join(sorted(statuses))]


def endurance(server: Server, images: list[bytes], requests: int) -> None:
    count, memory = 0, {}
    for quarter in range(1, 5):
        while count < requests * quarter / 4:
            count += server.load(images, CLIENTS, 5).count
        memory[f"{count:,}"] = f"{server.process.memory_info().rss / 1e6:.0f}"
    print_table(("after requests", *memory), [("resident, MB", *memory.values())])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--times", type=float, default=10, help="the load, in capacities")
    options.add_argument("--seconds", type=float, default=120, help="of the overload")
    options.add_argument("--requests", type=int, default=20_000, help="of the long run")
    arguments = options.parse_args()
    bundle = fitted(arguments.data / "grocery/train.parquet", arguments.bundles)
    images = files_in(arguments.data / "grocery/test-known.parquet")
    images[::LARGE_EVERY] = map(enlarged, images[::LARGE_EVERY])
    with serving([*OODGATE, "serve", bundle]) as server:
        run = partial(overload, server, images, arguments.times, arguments.seconds)
        titles = (
            "timeout, s",
            "peak/s before, after",
            "sent/s",
            "scored/s",
            "slowest health check, s",
        )
        print_table((*titles, "most MB", "answers: median / slowest"), map(run, TIMEOUTS))
    with serving([*OODGATE, "serve", bundle]) as server:
        endurance(server, images, arguments.requests)


if __name__ == "__main__":
    main()
