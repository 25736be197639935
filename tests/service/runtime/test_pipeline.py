import threading

import numpy as np
import pytest

from oodgate import Detector
from oodgate.runtime import GraphError
from tests.support import picture, wait_for


class Watched:
    """The real session, with its calls noted and held back until `go` is set."""

    def __init__(self, session):
        self.session, self.sizes, self.go = session, [], threading.Event()
        self.change = lambda outputs: outputs

    def run(self, names, feeds):
        self.sizes.append(len(feeds["pixels"]))
        assert self.go.wait(30)
        return self.change(self.session.run(names, feeds))


@pytest.fixture
def pipeline(bundle):
    pipeline = Detector.load(bundle, precision="float16", max_batch=8, threads=1).pipeline
    pipeline.graph._session = Watched(pipeline.graph._session)
    return pipeline


def queue_behind_one(pipeline, count):
    first = pipeline.submit(picture(0))
    wait_for(lambda: pipeline.graph._session.sizes)
    rest = [pipeline.submit(picture(seed)) for seed in range(1, count + 1)]
    wait_for(lambda: pipeline._queue.qsize() == count)
    return [first, *rest]


def test_a_lone_image_runs_at_once_and_those_behind_it_as_padded_batches(pipeline, bundle):
    futures = queue_behind_one(pipeline, 11)
    pipeline.graph._session.go.set()
    scores = [future.result().outputs["score"] for future in futures]
    assert pipeline.graph._session.sizes == [1, 8, 4]
    exact = Detector.load(bundle, precision="float32").score(map(picture, range(12)))
    assert scores == pytest.approx([result.score for result in exact], abs=0.03)


def test_cancelled_work_is_dropped(pipeline):
    _, *dropped, last = queue_behind_one(pipeline, 6)
    assert all(future.cancel() for future in dropped)
    pipeline.graph._session.go.set()
    last.result()
    assert pipeline.graph._session.sizes == [1, 1]


def test_a_nan_is_an_error_and_not_a_verdict(pipeline):
    session = pipeline.graph._session
    session.change = lambda outputs: [outputs[0] * np.nan, *outputs[1:]]
    session.go.set()
    assert pipeline.submit(picture()).result().code == "no_score"


def test_the_pipeline_outlives_a_failed_call(pipeline):
    session = pipeline.graph._session
    session.change = lambda outputs: 1 / 0
    session.go.set()
    assert isinstance(pipeline.submit(picture()).exception(), GraphError)
    session.change = lambda outputs: outputs
    assert pipeline.submit(picture()).result().outputs["score"] > 0
