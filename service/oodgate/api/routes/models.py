"""GET /model and /models."""

from fastapi import APIRouter

from oodgate.api.catalog import Catalog, Model
from oodgate.api.openapi import refusal_docs
from oodgate.api.schemas import ModelInUse, Refused
from oodgate.summary import Summary


def model_routes(catalog: Catalog) -> APIRouter:
    router = APIRouter()

    @router.get("/model", responses=refusal_docs(Refused, 400, 401, 404, 422, 503))
    async def model_in_use(model: str | None = None) -> ModelInUse:
        """The bundle, graph and device in use."""
        return _describe(catalog.choose(model))

    @router.get("/models", responses=refusal_docs(Refused, 401))
    async def models_in_use() -> list[ModelInUse]:
        """The same, for every model."""
        return [_describe(model) for _, model in sorted(catalog.models.items())]

    return router


def _describe(model: Model) -> ModelInUse:
    detector = model.detector
    return ModelInUse(
        **Summary.of(detector.bundle, detector.tpr).model_dump(exclude={"name"}),
        name=model.name,
        precision=detector.precision,
        device=detector.device,
        threshold=detector.threshold,
        max_batch=detector.pipeline.graph.max_batch,
        threads=detector.pipeline.threads,
    )
