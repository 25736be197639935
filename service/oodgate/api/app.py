"""The FastAPI application."""

from importlib.metadata import version

import prometheus_client as prometheus
from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi_offline import FastAPIOffline

from oodgate.api.admission import Admission
from oodgate.api.metrics import Metrics, RequestCounter
from oodgate.api.refusals import answer_errors
from oodgate.api.schemas import ModelInUse, Status
from oodgate.api.scoring import score_route
from oodgate.detector import Detector
from oodgate.options import Limits
from oodgate.summary import Summary


def create_app(detector: Detector, limits: Limits) -> FastAPI:
    admission = Admission(detector.pipeline.decoder.budget, limits.max_queue)
    metrics = Metrics(detector, admission)
    in_use = ModelInUse(
        **Summary.of(detector.bundle, detector.tpr).model_dump(),
        precision=detector.precision,
        device=detector.device,
        threshold=detector.threshold,
        max_batch=detector.pipeline.graph.max_batch,
        threads=detector.pipeline.threads,
    )

    # /docs is served from the installed package, and calls no other site.
    app = FastAPIOffline(
        title="oodgate",
        summary="Says of each image whether it is out of distribution.",
        version=version("oodgate"),
        redoc_url=None,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    answer_errors(app)
    app.add_middleware(RequestCounter, metrics=metrics)
    app.include_router(score_route(detector, admission, metrics, limits))

    @app.get("/model")
    async def model() -> ModelInUse:
        """The bundle, graph and device in use."""
        return in_use

    @app.get("/healthz")
    async def health() -> Status:
        """The process answers."""
        return Status(status="ok")

    @app.get("/readyz")
    async def readiness() -> Status:
        """The port opens only once the graph is checked and warm. Load never fails this."""
        return Status(status="ready")

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus_metrics() -> Response:
        text = prometheus.generate_latest(metrics.registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

    return app
