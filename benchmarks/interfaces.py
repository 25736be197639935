"""Images a second through Python, the command line and HTTP, beside the bare graph."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched
from pathlib import Path

from benchmarks.harness import OODGATE, enlarged, files_in, fitted, parser, print_table
from benchmarks.load import CLIENTS, serving
from oodgate import Detector


def rate(count: int, work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


def measure(bundle: Path, images: list[bytes]) -> list[float]:
    detector = Detector.load(bundle)
    pipeline = detector.pipeline
    pixels = [pipeline.decoder.decode(image).pixels for image in images]
    batches = list(batched(pixels, pipeline.graph.max_batch, strict=False))
    with ThreadPoolExecutor(pipeline.threads if detector.device == "cpu" else 1) as pool:
        bare = rate(len(images), lambda: list(pool.map(pipeline.graph.run, batches)))
    python = rate(len(images), partial(detector.score, images))
    with tempfile.TemporaryDirectory() as folder:
        for number, image in enumerate(images):
            Path(folder, str(number)).write_bytes(image)
        command = [*OODGATE, "score", bundle, folder]
        cli = rate(len(images), partial(subprocess.run, command, check=True, capture_output=True))
    with serving([*OODGATE, "serve", bundle]) as server:
        http = server.load(images, CLIENTS, seconds=max(5, len(images) / python)).rate
    return [bare, python, cli, http]


def main() -> None:
    arguments = parser(__doc__).parse_args()
    bundle = fitted(arguments.data / "grocery/train.parquet", arguments.bundles)
    photos = files_in(arguments.data / "grocery/train.parquet")
    inputs = {
        "32 px PNG": files_in(arguments.data / "cifar/ood-places.parquet"),
        "348 px JPEG": photos,
        "12 MP JPEG": [enlarged(photo) for photo in photos[:10]] * 30,
    }
    rows = []
    for name, images in inputs.items():
        bare, *rates = measure(bundle, images)
        cells = (f"{own:.1f} ({own / bare:.0%})" for own in rates)
        rows.append([f"{len(images):,} x {name}", f"{bare:.1f}", *cells])
    print_table(("images/s", "bare graph", "Python", "CLI, with its start", "HTTP"), rows)


if __name__ == "__main__":
    main()
