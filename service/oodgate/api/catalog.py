"""The bundles being served, kept in step with the folder that they come from."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oodgate.api.logs import event
from oodgate.api.refusals import Refusal
from oodgate.bundle.finding import Snapshot, bundle_with_id, bundles_in
from oodgate.bundle.reading import folder_name
from oodgate.detector import Detector
from oodgate.errors import OodgateError, one_line

_SECONDS_TO_RETRY = 60
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    name: str
    detector: Detector

    @property
    def id(self) -> str:
        return self.detector.bundle.manifest.id


@dataclass(frozen=True)
class _Failure:
    message: str
    time: float


class Catalog:
    """Serves one bundle, or each bundle in a folder.

    One thread refreshes it. `models` and `failures` are replaced and never changed, so any
    thread may read them, and a request keeps the `Model` that it was given.
    """

    def __init__(
        self,
        root: Path,
        load: Callable[[Path], Detector],
        name: str | None = None,
        default: str | None = None,
        pinned_id: str | None = None,
    ) -> None:
        root = bundle_with_id(root, pinned_id) if pinned_id else root
        self.models: dict[str, Model] = {}
        self.failures: dict[str, _Failure] = {}
        self._root, self._load, self._default, self._pinned_id = root, load, default, pinned_id
        if name and bundles_in(root):
            raise OodgateError(f"--name is for one bundle, and {root} is a folder of bundles.")
        self._sole = {} if bundles_in(root) else {name or folder_name(root): root}
        self._tried: dict[str, Snapshot] = {}
        self._seen = self._look()
        self.refresh()
        if not self.models:
            raise OodgateError(" ".join(dict.fromkeys(f.message for f in self.failures.values())))
        if default and default not in self._seen:
            raise OodgateError(f"--default-model must be one of: {', '.join(self._seen)}.")

    def choose(self, name: str | None) -> Model:
        models = self.models
        name = name or self._default
        if not name:
            # One that failed to load counts: its traffic must not go to its neighbour.
            name, *others = sorted({*models, *self.failures})
            if others:
                raise Refusal(400, "model_needed", f"Choose with ?model=: {', '.join(models)}.")
        if name in models:
            return models[name]
        if name in self.failures:
            raise Refusal(503, "model_unavailable", "That model's bundle did not load.")
        raise Refusal(404, "unknown_model", f"No such model. There are: {', '.join(models)}.")

    @contextmanager
    def watched(self, seconds: float) -> Iterator[None]:
        """Refresh every so many seconds, or never for 0, until the block ends."""
        stop = threading.Event()

        def watch() -> None:
            while seconds and not self._pinned_id and not stop.wait(seconds):
                for name in self.refresh():
                    self._report(name)

        for name in self._tried:
            self._report(name)
        threading.Thread(target=watch, name="oodgate-reload").start()
        try:
            yield
        finally:
            stop.set()

    def refresh(self) -> list[str]:
        """Load or drop what has changed, and return its names.

        A folder must be as it was at the last look: if not, it is still being written.
        """
        before, self._seen = self._seen, self._look()
        settled = [name for name, seen in self._seen.items() if seen == before.get(name)]
        due = [name for name in settled if self._is_due(name)]
        gone = sorted(self._tried.keys() - self._seen.keys() - before.keys())
        for name in due:
            self._try(name, self._seen[name])
        for name in gone:
            self._drop(name)
        return due + gone

    def _is_due(self, name: str) -> bool:
        failure = self.failures.get(name)
        retry = failure is not None and time.monotonic() - failure.time > _SECONDS_TO_RETRY
        return retry or self._seen[name] != self._tried.get(name)

    def _look(self) -> dict[str, Snapshot]:
        paths = self._sole or bundles_in(self._root)
        served = {name: model.detector.bundle.path for name, model in self.models.items()}
        found = {name: Snapshot.of(path) for name, path in (served | paths).items()}
        # With no served bundle in sight, the volume is more likely away than all were withdrawn.
        away = not any(found[name].files for name in served)
        return {name: seen for name, seen in found.items() if seen.files or away}

    def _try(self, name: str, snapshot: Snapshot) -> None:
        self._tried[name] = snapshot
        try:
            model = Model(name, self._load(snapshot.path))
            # If so, the graph may not be the one whose hash was checked.
            if Snapshot.of(snapshot.path) != snapshot or (self._pinned_id or model.id) != model.id:
                raise OodgateError(f"The bundle {snapshot.path} changed while it was loading.")
        except Exception as error:  # whatever it is, the old bundle must go on serving
            message = str(error) if isinstance(error, OodgateError) else f"{one_line(error)}."
            self.failures = self.failures | {name: _Failure(message, time.monotonic())}
            return
        self.models = self.models | {name: model}
        self.failures = {key: value for key, value in self.failures.items() if key != name}

    def _report(self, name: str) -> None:
        if failure := self.failures.get(name):
            _log.error(failure.message, extra=event("load_failed", model=name))
        elif model := self.models.get(name):
            graph = {"precision": model.detector.precision, "device": model.detector.device}
            _log.info("Loaded.", extra=event("loaded", model=name, bundle=model.id, **graph))
        else:
            _log.info("Its folder is gone.", extra=event("unloaded", model=name))

    def _drop(self, name: str) -> None:
        del self._tried[name]
        self.models = {key: value for key, value in self.models.items() if key != name}
        self.failures = {key: value for key, value in self.failures.items() if key != name}
