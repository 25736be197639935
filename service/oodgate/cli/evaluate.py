"""oodgate evaluate."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from oodgate.cli import parameters as shared
from oodgate.console import printable
from oodgate.errors import OodgateError

if TYPE_CHECKING:
    from oodgate.evaluation import Report


def evaluate(
    context: Context,
    bundle: shared.BundleArgument,
    known: Annotated[
        list[str], Option("--in", metavar="DATA", help="Normal images that `fit` has not seen.")
    ],
    ood: Annotated[
        list[str] | None, Option(metavar="NAME=DATA...", help="Sets of OOD images.")
    ] = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Also write the figures.")] = None,
    tpr: shared.TprOption = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    max_batch: shared.MaxBatchOption = None,
) -> None:
    """Measure false alarms and detection on images whose kind is known."""
    from oodgate import evaluation
    from oodgate.cli.handover import open_data
    from oodgate.detector import Detector
    from oodgate.outputs import replacing

    named = _named([*(ood or ()), *context.args])  # one --ood may be followed by several sets
    normal, others = open_data(known), {name: open_data(data) for name, data in named.items()}
    detector = Detector.load(
        bundle, device=device, precision=precision, tpr=tpr, max_batch=max_batch
    )
    with replacing(json, b"false_alarm_rate") if json else nullcontext() as draft:
        report = evaluation.evaluate(detector, normal, others)
        if draft:
            draft.write_text(report.model_dump_json(indent=2, exclude_none=True) + "\n", "utf-8")
    _show(report, detector.tpr)


def _named(pairs: Sequence[str]) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, data = pair.partition("=")
        if not name or not data or (Path(pair).exists() and not Path(data).exists()):
            raise OodgateError(
                f"Cannot place {pair}: give each normal set as --in DATA, "
                "and each OOD set as --ood NAME=DATA."
            )
        sets.setdefault(name, []).append(data)
    return sets


def _show(report: Report, tpr: float) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    known = report.in_distribution
    accuracy = "" if known.accuracy is None else f", accuracy {known.accuracy:.1%}"
    print(
        f"{known.count:,} normal images: {known.false_alarm_rate:.1%} false alarms "
        f"({1 - tpr:.1%} expected){accuracy}"
    )
    titles = ("images", "AUROC", "AUPR", "detected", "OOD accepted\nat 95% in")
    columns = (Column(title, justify="right") for title in (*titles, "in rejected\nat 95% OOD"))
    table = Table(Column("OOD set", overflow="fold"), *columns, box=box.SIMPLE_HEAD)
    for name, figures in report.ood.items():
        shares = figures.model_dump(exclude={"count", "unreadable"}).values()
        table.add_row(Text(printable(name)), f"{figures.count:,}", *(f"{x:.1%}" for x in shares))
    if report.ood:
        Console().print(table)
