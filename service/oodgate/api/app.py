"""The FastAPI application."""

from collections.abc import Callable, Sequence
from importlib.metadata import version

from fastapi import Depends, Response
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from oodgate.api.calls import Recorder
from oodgate.api.jobs import Service
from oodgate.api.keys import KeyCheck
from oodgate.api.refusals import answer_errors
from oodgate.api.routes.health import health_routes
from oodgate.api.routes.inference import inference_routes
from oodgate.api.routes.kserve import kserve_route
from oodgate.api.routes.models import model_routes
from oodgate.api.routes.score import score_route
from oodgate.api.shedding import Shedder


def create_app(service: Service, keys: Sequence[str], draining: Callable[[], bool]) -> ASGIApp:
    # /docs is served from the installed package, and calls no other site.
    app = FastAPIOffline(
        title="oodgate",
        summary="Says of each image whether it is out of distribution.",
        version=version("oodgate"),
        redoc_url=None,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    answer_errors(app)
    check_key = KeyCheck(keys) if keys else None
    locked = [Depends(check_key)] if check_key else []
    app.include_router(score_route(service), dependencies=locked, tags=["Scoring"])
    app.include_router(model_routes(service.catalog), dependencies=locked, tags=["Scoring"])
    app.include_router(inference_routes(service), dependencies=locked, tags=["Platforms"])
    app.include_router(kserve_route(service), dependencies=locked, tags=["Platforms"])
    app.include_router(health_routes(service, draining), tags=["Health"])

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

    return Recorder(Shedder(app, service, check_key), service.metrics.count_request)
