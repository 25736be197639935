"""oodgate score."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from oodgate.cli import parameters as shared
from oodgate.console import say, track
from oodgate.errors import OodgateError
from oodgate.options import MAX_MEGAPIXELS


def score(
    bundle: shared.BundleArgument,
    data: shared.DataArguments,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .jsonl or .parquet file.", show_default="JSON lines"),
    ] = None,
    tpr: shared.TprOption = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    threads: shared.ThreadsOption = None,
    max_batch: shared.MaxBatchOption = None,
    max_megapixels: shared.MaxMegapixelsOption = MAX_MEGAPIXELS,
) -> None:
    """Score images, with one row for each."""
    from oodgate.cli.handover import open_data
    from oodgate.detector import Detector
    from oodgate.results import Result
    from oodgate.tables import json_line, write_results

    images = open_data(data)
    detector = Detector.load(
        bundle,
        device=device,
        precision=precision,
        tpr=tpr,
        threads=threads,
        max_batch=max_batch,
        max_megapixels=max_megapixels,
    )
    verdicts: Counter[bool | None] = Counter()

    def results() -> Iterator[Result]:
        for _, result in track(detector.stream(images), "Scoring", len(images)):
            verdicts[result.is_ood] += 1
            yield result

    if out:
        write_results(results(), out)
    else:
        for result in results():
            print(json_line(result))
    if not (scored := verdicts[True] + verdicts[False]):
        raise OodgateError("No image could be scored; each row names the cause.")
    say(
        f"Scored {scored:,}, of which {verdicts[True]:,} OOD ({verdicts[True] / scored:.1%}); "
        f"{verdicts[None]:,} unreadable."
    )
