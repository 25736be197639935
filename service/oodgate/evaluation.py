"""Detection metrics. OOD is the positive class, and every figure is a share from 0 to 1."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field
from sklearn.metrics import average_precision_score, roc_auc_score

from oodgate.console import say, track
from oodgate.datasets import Dataset, Sample
from oodgate.detector import Detector
from oodgate.errors import OodgateError
from oodgate.results import Result


class InReport(BaseModel, frozen=True):
    count: int
    unreadable: int
    false_alarm_rate: float
    accuracy: float | None


class OodReport(BaseModel, frozen=True):
    count: int
    unreadable: int
    auroc: float
    aupr: float
    detection_rate: float
    ood_accepted_at_95_in: float
    in_rejected_at_95_ood: float


class Report(BaseModel, frozen=True, serialize_by_alias=True):
    in_distribution: InReport = Field(serialization_alias="in")
    ood: dict[str, OodReport]


@dataclass(frozen=True)
class Scored:
    """The scores of a set's readable images."""

    scores: Sequence[float]
    unreadable: int = 0
    accuracy: float | None = None


def evaluate(detector: Detector, known: Dataset, unknown: Mapping[str, Dataset]) -> Report:
    def scored(name: str, data: Dataset) -> Scored:
        results = track(detector.stream(data), f"Scoring {name}", len(data))
        return _collect(name, results, detector.bundle.manifest.classes)

    normal = scored("in", known)
    others = {name: scored(name, data) for name, data in unknown.items()}
    return report(normal, others, detector.threshold)


def report(known: Scored, unknown: Mapping[str, Scored], threshold: float) -> Report:
    inside = InReport(
        count=len(known.scores),
        unreadable=known.unreadable,
        false_alarm_rate=float(np.mean(np.greater(known.scores, threshold))),
        accuracy=known.accuracy,
    )
    ood = {name: _against(known, scored, threshold) for name, scored in unknown.items()}
    return Report(in_distribution=inside, ood=ood)


def _against(known: Scored, unknown: Scored, threshold: float) -> OodReport:
    inside, outside = np.asarray(known.scores), np.asarray(unknown.scores)
    scores = np.concatenate([inside, outside])
    is_ood = np.arange(len(scores)) >= len(inside)
    accepts_95_in = np.quantile(inside, 0.95, method="inverted_cdf")
    rejects_95_ood = -np.quantile(-outside, 0.95, method="inverted_cdf")
    return OodReport(
        count=len(outside),
        unreadable=unknown.unreadable,
        auroc=roc_auc_score(is_ood, scores),
        aupr=average_precision_score(is_ood, scores),
        detection_rate=float(np.mean(outside > threshold)),
        ood_accepted_at_95_in=float(np.mean(outside <= accepts_95_in)),
        in_rejected_at_95_ood=float(np.mean(inside >= rejects_95_ood)),
    )


def _collect(name: str, results: Iterable[tuple[Sample, Result]], classes: list[str]) -> Scored:
    scores: list[float] = []
    labels: list[tuple[str, str | None]] = []
    unreadable = 0
    for sample, result in results:
        if result.error:
            say(f"Skipped {result.name}: {result.error.message}")
            unreadable += 1
        elif result.score is not None:
            scores.append(result.score)
            if sample.label is not None:
                labels.append((sample.label, result.label))
    if not scores:
        raise OodgateError(f"The set {name!r} has no readable image.")
    # Sub-folders that name none of the bundle's classes are dates or cameras, not labels.
    labelled = not {true for true, _ in labels}.isdisjoint(classes)
    accuracy = sum(true == given for true, given in labels) / len(labels) if labelled else None
    return Scored(scores, unreadable, accuracy)
