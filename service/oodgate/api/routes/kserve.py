"""POST /kserve: the receiver for KServe's inference logger."""

import logging
from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Header, Query, Request
from pydantic import BaseModel, Field

from oodgate.api.body import whole_body
from oodgate.api.jobs import Job, Service
from oodgate.api.json_bodies import parse_aside
from oodgate.api.logged_requests import logged_images
from oodgate.api.logs import event
from oodgate.api.openapi import refusal_docs
from oodgate.api.refusals import Refusal
from oodgate.api.schemas import ModelChoices, Refused
from oodgate.api.uploads import Upload
from oodgate.runtime import GraphError

REQUEST_EVENT = "org.kubeflow.serving.inference.request"
_ANY_JSON = {"description": "The watched model's own request, in version 1 or 2 of the protocol."}
_ANY_BODY = {"requestBody": {"content": {"application/json": {"schema": _ANY_JSON}}}}
_log = logging.getLogger(__name__)


class Receipt(BaseModel):
    images: int = Field(
        default=0, description="How many were accepted. They are scored afterwards."
    )
    ignored: str | None = Field(default=None, description="Why there were none.")


def kserve_route(service: Service) -> APIRouter:
    router = APIRouter(responses=refusal_docs(Refused))

    @router.post("/kserve", openapi_extra=_ANY_BODY, response_model_exclude_none=True)
    async def logged_request(
        request: Request,
        afterwards: BackgroundTasks,
        choices: Annotated[ModelChoices, Query()],
        ce_type: Annotated[str, Header(examples=[REQUEST_EVENT])],
        ce_inferenceservicename: Annotated[str | None, Header(max_length=128)] = None,
    ) -> Receipt:
        """Watch another model's traffic. The answer does not wait for the scores, so that
        nothing piles up in that model's pod."""
        if ce_type != REQUEST_EVENT:
            return Receipt(ignored="Only a model's requests are scored.")
        choices = choices.model_copy(update={"source": choices.source or ce_inferenceservicename})
        with ExitStack() as held:
            job = held.enter_context(service.job(request, choices.model, choices))
            body = await whole_body(request, job.ticket, service.limits)
            if not body:  # the logger passes on a client's GET of the model's status too
                return Receipt(ignored="The logged request is empty.")
            try:
                uploads = await parse_aside(
                    lambda: logged_images(body, service.limits), len(body), job.ticket
                )
            except Refusal as refusal:
                if refusal.status != 400:
                    raise
                # The logger cannot mend its model's requests. The code tells those who can.
                job.call.code = refusal.code
                return Receipt(ignored=str(refusal))
            job.accept(uploads)
            afterwards.add_task(_score, job, uploads, held.pop_all())
        return Receipt(images=len(uploads))

    return router


async def _score(job: Job, uploads: list[Upload], held: ExitStack) -> None:
    with held:
        try:
            await job.score(uploads)
        except GraphError as error:
            _log.error("%s", error, extra=event("inference_failed", request_id=job.call.id))
            for _ in uploads:
                job.service.metrics.count_error(job.model.name, job.call.source, "inference_failed")
