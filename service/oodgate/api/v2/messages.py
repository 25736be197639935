"""The protocol's JSON."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt

from oodgate.api.schemas import Choices


class TensorParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None


class Tensor(BaseModel):
    name: str
    shape: Annotated[list[NonNegativeInt], Field(max_length=8)]
    datatype: str
    parameters: TensorParameters | None = None
    data: list[Any] | None = None


class OutputParameters(BaseModel):
    binary_data: bool | None = None


class RequestedOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(Choices, frozen=True):
    binary_data_output: bool = False


class InferRequest(BaseModel):
    id: Annotated[str, Field(max_length=1024)] | None = None
    parameters: RequestParameters | None = None
    inputs: Annotated[list[Tensor], Field(min_length=1, max_length=256)]
    outputs: Annotated[list[RequestedOutput], Field(max_length=16)] | None = None


class AnswerParameters(BaseModel):
    tpr: float
    threshold: float


class InferAnswer(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: AnswerParameters
    outputs: list[Tensor]


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int] = [-1]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "onnx_onnxv1"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(BaseModel):
    name: str = "oodgate"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class Refused(BaseModel):
    error: str
