"""Time the service beside LitServe running the same network, on the same photos."""

import statistics
import sys
from collections import defaultdict

from benchmarks.harness import OODGATE, enlarged, files_in, fitted, parser, print_table
from benchmarks.load import CLIENTS, serving
from benchmarks.stock_export import stock_export
from oodgate import Detector
from oodgate.bundle import Bundle

BASELINE = "LitServe, float32"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seconds", type=float, default=10, help="of each load")
    options.add_argument("--rounds", type=int, default=3, help="the median is reported")
    arguments = options.parse_args()
    bundle = fitted(arguments.data / "grocery/train.parquet", arguments.bundles)
    photos = files_in(arguments.data / "grocery/test-known.parquet")
    large = [enlarged(photo) for photo in photos[:8]]
    peer = (sys.executable, "-m", "benchmarks.litserve_peer")
    graphs, fast = Bundle.open(bundle).graphs, Detector.load(bundle).precision
    commands = {
        "oodgate": (*OODGATE, "serve", bundle),
        BASELINE: (*peer, stock_export(bundle)),
        "LitServe, our float32 graph": (*peer, graphs["float32"]),
        f"LitServe, our {fast} graph": (*peer, graphs[fast]),
    }

    runs = defaultdict(list)
    for _ in range(arguments.rounds):  # in turn, so that a noisy minute hits all alike
        for name, command in commands.items():
            with serving(command) as server:
                server.load(photos, CLIENTS, 1)
                rate = server.load(photos, CLIENTS, arguments.seconds).rate
                alone = server.load(photos, 1, arguments.seconds / 3).median_ms
                memory = server.memory_mb()
                large_rate = server.load(large, CLIENTS, arguments.seconds).rate
                runs[name].append((rate, large_rate, alone, memory, server.ready_seconds))

    medians = {name: list(map(statistics.median, zip(*runs[name], strict=True))) for name in runs}
    rows = [
        [name, *(f"{x:.1f} ({x / y:.2f}x)" for x, y in zip(own, medians[BASELINE], strict=True))]
        for name, own in medians.items()
    ]
    titles = ("photos/s", "12 MP photos/s", "one client, median ms", "memory, MB", "ready, s")
    print_table(("server", *titles), rows)


if __name__ == "__main__":
    main()
