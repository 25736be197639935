"""The routes that need no key: health, readiness and metrics."""

from collections.abc import Callable
from importlib.metadata import version

import prometheus_client as prometheus
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from oodgate.api.jobs import Service
from oodgate.api.openapi import refusal_docs
from oodgate.api.refusals import Refusal
from oodgate.api.routes.inference import require_version
from oodgate.api.schemas import Refused, Status
from oodgate.api.v2 import messages


def health_routes(service: Service, draining: Callable[[], bool]) -> APIRouter:
    router = APIRouter()
    v2 = refusal_docs(messages.Refused, 404, 422, 503)
    about = messages.ServerMetadata(version=version("oodgate"))

    @router.get("/healthz")
    async def health() -> Status:
        """The process answers."""
        return Status(status="ok")

    @router.get("/readyz", responses=refusal_docs(Refused, 503))
    async def readiness() -> Status:
        """The port opens only once the graphs are checked and warm. Load never fails this."""
        if draining():
            raise Refusal(503, "draining", "The service is shutting down.")
        return Status(status="ready")

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        page = service.metrics.render(service.catalog.models)
        return Response(page, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/v2")
    async def server_metadata() -> messages.ServerMetadata:
        return about

    @router.get("/v2/health/live")
    async def server_live() -> dict[str, bool]:
        return {"live": True}

    @router.get("/v2/health/ready", responses=v2)
    async def server_ready() -> dict[str, bool]:
        await readiness()
        return {"ready": True}

    @router.get("/v2/models/{name}/ready", responses=v2)
    @router.get("/v2/models/{name}/versions/{version}/ready", include_in_schema=False)
    async def model_ready(request: Request, name: str) -> dict[str, str | bool]:
        # This route is open, so it must not list the models as `choose` does.
        if not (model := service.catalog.models.get(name)):
            raise Refusal(404, "unknown_model", "No such model is ready.")
        require_version(request, model)
        return {"name": name, "ready": True}

    return router
