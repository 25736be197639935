"""The Open Inference Protocol's routes for a model. Its health routes are in health.py."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from oodgate.api.body import whole_body
from oodgate.api.catalog import Model
from oodgate.api.jobs import Job, Service
from oodgate.api.json_bodies import parse_aside
from oodgate.api.openapi import Answers, json_body, refusal_docs
from oodgate.api.refusals import Refusal, malformed
from oodgate.api.schemas import Choices
from oodgate.api.uploads import Upload, numbered
from oodgate.api.v2 import HEADER_LENGTH, inputs, messages, outputs
from oodgate.api.v2.messages import InferAnswer, InferRequest, ModelMetadata, TensorMetadata
from oodgate.options import Limits
from oodgate.results import Result

JsonLength = Annotated[int | None, Header(alias=HEADER_LENGTH, ge=0)]

_ANSWERS: Answers = {200: {"model": InferAnswer, "content": {"application/octet-stream": {}}}}


def inference_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v2/models/{name}", responses=refusal_docs(messages.Refused))

    @router.get("")
    @router.get("/versions/{version}", include_in_schema=False)
    async def model_metadata(request: Request, name: str) -> ModelMetadata:
        """A model's one version is its bundle's id."""
        require_version(request, model := service.catalog.choose(name))
        return ModelMetadata(
            name=model.name,
            versions=[model.id],
            inputs=[TensorMetadata(name="image", datatype="BYTES")],
            outputs=[
                TensorMetadata(name=key, datatype=output.datatype)
                for key, output in outputs.OUTPUTS.items()
            ],
        )

    @router.post("/infer", responses=_ANSWERS, openapi_extra=json_body(InferRequest))
    @router.post("/versions/{version}/infer", include_in_schema=False)
    async def infer(
        request: Request,
        name: str,
        choices: Annotated[Choices, Query()],
        json_length: JsonLength = None,
    ) -> Response:
        """Score one tensor of image files (BYTES; base64 in JSON) or of RGB pixels (UINT8)."""
        with service.job(request, name, choices) as job:
            require_version(request, job.model)
            body = await whole_body(request, job.ticket, service.limits)
            asked, uploads = await parse_aside(
                lambda: _parse(body, json_length, service.limits), len(body), job.ticket
            )
            wanted = outputs.wanted_outputs(asked)
            if asked.parameters:
                job.choose(
                    choices.model_copy(update=asked.parameters.model_dump(exclude_unset=True))
                )
            results = await job.answer(request, uploads)
        return _answer(job, asked, results, wanted)

    return router


def require_version(request: Request, model: Model) -> None:
    if request.path_params.get("version", model.id) != model.id:
        raise Refusal(404, "unknown_model", "That version is not in use.")


def _parse(
    body: bytes, json_length: int | None, limits: Limits
) -> tuple[InferRequest, list[Upload]]:
    fields, raw = inputs.split_body(body, json_length or len(body))
    asked = inputs.as_request(fields)
    if len(asked.inputs) > 1:
        raise malformed("The model takes one input, with all the images.")
    (tensor,) = inputs.with_raw_data(asked, raw)
    if not (images := inputs.images_in(*tensor, limits)):
        raise Refusal(400, "no_images", "The input holds no image.")
    return asked, numbered(images)


def _answer(
    job: Job, asked: InferRequest, results: list[Result], wanted: dict[str, bool]
) -> Response:
    tensors, raw = outputs.as_tensors(results, wanted)
    answer = InferAnswer(
        model_name=job.model.name,
        model_version=job.model.id,
        id=asked.id,
        parameters=messages.AnswerParameters(tpr=job.tpr, threshold=job.threshold),
        outputs=tensors,
    )
    head = answer.model_dump_json(exclude_none=True).encode()
    if not raw:
        return Response(head, media_type="application/json")
    return Response(head + raw, 200, {HEADER_LENGTH: str(len(head))}, "application/octet-stream")
