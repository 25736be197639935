"""Prometheus metrics."""

import time
from collections.abc import Iterable

import prometheus_client as prometheus
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oodgate.api.admission import Admission
from oodgate.detector import Detector
from oodgate.results import Result

MAX_SOURCES = 50
DEFAULT_SOURCE = "default"
OTHER_SOURCES = "other"
_P_VALUE_BUCKETS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class Metrics:
    def __init__(self, detector: Detector, admission: Admission) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        self._model = detector.bundle.name
        self._threshold = detector.threshold
        self._sources: set[str] = set()
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, text, ["model", *labels], "oodgate", registry=registry)

        def gauge(name: str, text: str) -> prometheus.Gauge:
            family = prometheus.Gauge(name, text, ["model"], "oodgate", registry=registry)
            return family.labels(self._model)

        self._decisions = counter("decisions", "Verdicts on images.", "source", "decision")
        self._image_errors = counter("image_errors", "Images that could not be scored.", "code")
        self._requests = counter("requests", "Answers to POST /score.", "status")
        self._seconds = prometheus.Histogram(
            "oodgate_request_seconds", "Time to answer with 200.", ["model"], registry=registry
        ).labels(self._model)
        self._p_values = prometheus.Histogram(
            "oodgate_p_value",
            "The images' p-values: uniform on normal traffic.",
            ["model"],
            registry=registry,
            buckets=_P_VALUE_BUCKETS,
        ).labels(self._model)
        prometheus.Info("oodgate_model", "The bundle in use.", registry=registry).info(
            {
                "model": self._model,
                "id": detector.bundle.manifest.id,
                "precision": detector.precision,
                "device": detector.device,
            }
        )
        gauge("threshold", "Scores above it are OOD.").set(detector.threshold)
        gauge("expected_ood_rate", "1 - TPR.").set(round(1 - detector.tpr, 12))
        gauge("held_out_images", "The images behind the threshold.").set(len(detector.calibration))
        gauge("queued_images", "Images not yet scored.").set_function(lambda: admission.queued)
        gauge("held_bytes", "The memory budget in use.").set_function(lambda: admission.budget.used)
        self._source_label(DEFAULT_SOURCE)

    def count_results(self, results: Iterable[Result], source: str | None, monitor: bool) -> None:
        """Verdicts count at the server's threshold, whatever TPR the request asked for."""
        for result in results:
            if result.error:
                self._image_errors.labels(self._model, result.error.code).inc()
            elif monitor and result.score is not None and result.p_value is not None:
                label = self._source_label(source or DEFAULT_SOURCE)
                decision = "ood" if result.score > self._threshold else "in"
                self._decisions.labels(self._model, label, decision).inc()
                self._p_values.observe(result.p_value)

    def count_request(self, status: int, seconds: float) -> None:
        self._requests.labels(self._model, status).inc()
        if status == 200:
            self._seconds.observe(seconds)

    def _source_label(self, source: str) -> str:
        if source not in self._sources and len(self._sources) >= MAX_SOURCES:
            source = OTHER_SOURCES
        if source not in self._sources:
            self._sources.add(source)
            for decision in ("in", "ood"):  # a ratio needs both series from the start
                self._decisions.labels(self._model, source, decision)
        return source


class RequestCounter:
    """ASGI middleware that counts every answer of /score, refusals too."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def counting_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.metrics.count_request(message["status"], time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, counting_send if scope.get("path") == "/score" else send)
