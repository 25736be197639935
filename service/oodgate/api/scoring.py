"""POST /score."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.requests import ClientDisconnect

from oodgate.api.admission import Admission, Ticket
from oodgate.api.metrics import Metrics
from oodgate.api.refusals import Refusal
from oodgate.api.schemas import SCORE_BODY, ModelName, Refused, Scores
from oodgate.api.uploads import Upload, read_uploads
from oodgate.detector import Detector
from oodgate.errors import ImageError, OodgateError
from oodgate.options import Limits
from oodgate.results import Result
from oodgate.runtime import Reading

Tpr = Annotated[float | None, Query(gt=0, lt=1, description="Another TPR, for this answer only.")]
Source = Annotated[str | None, Query(max_length=128, description="The camera or customer.")]
Monitor = Annotated[bool, Query(description="Count this request in the OOD metrics.")]

_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"model": Scores, "description": "At least one image was scored."},
    400: {"model": Refused, "description": "The body is malformed or holds no image."},
    408: {"model": Refused, "description": "The upload stalled."},
    413: {"model": Refused | Scores, "description": "The request or its images are too large."},
    422: {"model": Refused | Scores, "description": "A bad parameter, or no readable image."},
    503: {"model": Refused, "description": "Overloaded: wait for `Retry-After` seconds."},
}


def score_route(
    detector: Detector, admission: Admission, metrics: Metrics, limits: Limits
) -> APIRouter:
    router = APIRouter()
    model = ModelName(name=detector.bundle.name, id=detector.bundle.manifest.id)

    @router.post("/score", responses=_ANSWERS, openapi_extra={"requestBody": SCORE_BODY})
    async def score(
        request: Request, tpr: Tpr = None, source: Source = None, monitor: Monitor = True
    ) -> Response:
        """Score multipart files (any field name), one raw image, or base64 images in JSON."""
        tpr = tpr or detector.tpr
        threshold = _threshold(detector, tpr)
        with admission.ticket() as ticket:
            uploads = await read_uploads(request, ticket, limits)
            ticket.enqueue(len(uploads))
            results = await _while_connected(request, _score(detector, uploads, threshold, ticket))
        metrics.count_results(results, source, monitor)
        answer = Scores(model=model, tpr=tpr, threshold=threshold, results=results)
        body = answer.model_dump_json(exclude_none=True)
        return Response(body, _status(results), media_type="application/json")

    return router


def _threshold(detector: Detector, tpr: float) -> float:
    try:
        return detector.calibration.threshold(tpr)
    except OodgateError as error:
        raise Refusal(422, "bad_parameter", str(error)) from error


async def _score(
    detector: Detector, uploads: Sequence[Upload], threshold: float, ticket: Ticket
) -> list[Result]:
    """Only a window of a request's images is in the pipeline, so others' images get between."""
    pending: deque[asyncio.Future[Reading | ImageError]] = deque()
    window = detector.pipeline.window
    results = []
    try:
        for position, upload in enumerate(uploads):
            ahead = uploads[position + len(pending) : position + window]
            pending.extend(_start(detector, following) for following in ahead)
            results.append(detector.judge(upload.name, await pending.popleft(), threshold))
            ticket.finish_image()
    finally:
        for future in pending:
            future.cancel()
    return results


def _start(detector: Detector, upload: Upload) -> asyncio.Future[Reading | ImageError]:
    if isinstance(upload.content, bytes):
        return asyncio.wrap_future(detector.pipeline.submit(upload.content))
    failed = asyncio.get_running_loop().create_future()
    failed.set_result(upload.content)
    return failed


async def _while_connected(request: Request, work: Awaitable[list[Result]]) -> list[Result]:
    """Drop the work if the client goes. After the body, a disconnect is all that can arrive."""
    working, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


def _status(results: Sequence[Result]) -> int:
    codes = {result.error.code if result.error else None for result in results}
    if None in codes:
        return 200
    return 413 if "image_too_large" in codes else 422
