"""Prometheus counters and histograms of the traffic. Used from the event loop only."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import prometheus_client as prometheus
from prometheus_client.metrics import MetricWrapperBase

from oodgate.api.calls import DEFAULT_SOURCE, Call
from oodgate.results import Result
from oodgate.runtime import Reading

OTHER_SOURCES = "other"
_SECONDS_TO_KEEP_A_PLACE = 24 * 3600
_P_VALUES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


@dataclass
class _Source:
    label: str
    seen: float = 0
    checksum: int | None = None


class Metrics:
    def __init__(self, max_sources: int) -> None:
        prometheus.disable_created_metrics()
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        self._max_sources = max_sources
        self._sources: dict[str, dict[str, _Source]] = defaultdict(dict)
        self._by_source: list[MetricWrapperBase] = []
        self._by_model: list[MetricWrapperBase] = []

        self._decisions = self._counter("decisions", "Verdicts on images.", "decision")
        # Prometheus sees no rise in what a series holds when it first appears, as a new source's
        # does. This one is there from the start, so the page counts those images too.
        verdicts = ("model", "decision")
        self._verdicts = self._add(
            prometheus.Counter("verdicts", "Of all sources.", verdicts, "oodgate", registry=None),
            verdicts,
        )
        self._changes = self._counter("picture_changes", "Images unlike their source's last.")
        self._image_errors = self._counter("image_errors", "Images not scored.", "code")
        self._requests = self._counter("requests", "Answers to POST requests.", "status", "code")
        self._p_values = self._histogram("p_value", "Uniform if all is well.", _P_VALUES, "source")
        self._seconds = self._histogram("request_seconds", "Time to answer with 200.", _SECONDS)
        self._stages = self._histogram("stage_seconds", "Time in each stage.", _SECONDS, "stage")

    def count_request(self, call: Call, status: int, seconds: float) -> None:
        model = call.model or ""
        source = self._source(model, call.source).label if call.monitored else ""
        self._requests.labels(model, source, status, call.code or "").inc()
        if model and status == 200:
            self._seconds.labels(model).observe(seconds)

    def count_stage(self, model: str, stage: str, seconds: float) -> None:
        self._stages.labels(model, stage).observe(seconds)

    def count_error(self, model: str, source: str, code: str) -> None:
        self._image_errors.labels(model, self._source(model, source).label, code).inc()

    def count_verdict(self, model: str, source: str, verdict: Result, reading: Reading) -> None:
        known = self._source(model, source)
        decision = "ood" if verdict.is_ood else "in"
        self._decisions.labels(model, known.label, decision).inc()
        self._verdicts.labels(model, decision).inc()
        self._p_values.labels(model, known.label).observe(verdict.p_value or 0)
        if reading.checksum != known.checksum:
            self._changes.labels(model, known.label).inc()
            known.checksum = reading.checksum

    def render(self, models: Collection[str]) -> bytes:
        """The page to scrape. Models that are no longer served lose their series."""
        for gone in self._sources.keys() - models:
            del self._sources[gone]
            for family in self._by_model:
                family.remove_by_labels({"model": gone})
        for model in models:
            self._source(model, DEFAULT_SOURCE)
        return prometheus.generate_latest(self.registry)

    def _source(self, model: str, name: str) -> _Source:
        sources = self._sources[model]
        if name not in sources and name != DEFAULT_SOURCE and not self._make_room(model):
            name = OTHER_SOURCES
        if name not in sources:
            sources[name] = _Source(name)
            # A rule can tell "none" from "not known" only if the series is there.
            self._changes.labels(model, name)
            self._p_values.labels(model, name)
            for decision in ("in", "ood"):
                self._decisions.labels(model, name, decision)
                self._verdicts.labels(model, decision)
        sources[name].seen = time.monotonic()
        return sources[name]

    def _make_room(self, model: str) -> bool:
        """At the cap, a source that has been silent for a day gives up its place."""
        sources = self._sources[model]
        named = [sources[name] for name in sources.keys() - {DEFAULT_SOURCE, OTHER_SOURCES}]
        if len(named) < self._max_sources:
            return True
        oldest = min(named, key=lambda source: source.seen)
        if time.monotonic() - oldest.seen < _SECONDS_TO_KEEP_A_PLACE:
            return False
        del sources[oldest.label]
        for family in self._by_source:
            family.remove_by_labels({"model": model, "source": oldest.label})
        return True

    def _counter(self, name: str, text: str, *labels: str) -> prometheus.Counter:
        names = ("model", "source", *labels)
        return self._add(prometheus.Counter(name, text, names, "oodgate", registry=None), names)

    def _histogram(
        self, name: str, text: str, buckets: Sequence[float], *labels: str
    ) -> prometheus.Histogram:
        names = ("model", *labels)
        family = prometheus.Histogram(name, text, names, "oodgate", registry=None, buckets=buckets)
        return self._add(family, names)

    def _add[Family: MetricWrapperBase](self, family: Family, labels: Sequence[str]) -> Family:
        self.registry.register(family)
        self._by_model.append(family)
        if "source" in labels:
            self._by_source.append(family)
        return family
