"""POST /score."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from oodgate.api.jobs import Service
from oodgate.api.openapi import SCORE_BODY, Answers, refusal_docs
from oodgate.api.schemas import ModelChoices, ModelName, Refused, Scores
from oodgate.api.uploads import read_uploads
from oodgate.results import Result

_ANSWERS: Answers = {
    **refusal_docs(Refused),
    200: {"model": Scores, "description": "At least one image was scored."},
    413: {"model": Refused | Scores, "description": "The request or its images are too large."},
    422: {"model": Refused | Scores, "description": "A bad parameter, or no readable image."},
}


def score_route(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/score", responses=_ANSWERS, openapi_extra={"requestBody": SCORE_BODY})
    async def score(request: Request, choices: Annotated[ModelChoices, Query()]) -> Response:
        """Score multipart files (any field name), one raw image, or base64 images in JSON."""
        with service.job(request, choices.model, choices) as job:
            uploads = await read_uploads(request, job.ticket, service.limits)
            results = await job.answer(request, uploads)
        model = ModelName(name=job.model.name, id=job.model.id)
        answer = Scores(model=model, tpr=job.tpr, threshold=job.threshold, results=results)
        body = answer.model_dump_json(exclude_none=True)
        return Response(body, _status(results), media_type="application/json")

    return router


def _status(results: Sequence[Result]) -> int:
    codes = {result.error.code if result.error else None for result in results}
    if None in codes:
        return 200
    return 413 if "image_too_large" in codes else 422
