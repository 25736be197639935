"""The decision log: a JSON line for each image."""

import asyncio
import hashlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from oodgate.api.calls import Call
from oodgate.api.lines import LineWriter
from oodgate.api.logs import timestamp
from oodgate.api.uploads import Upload
from oodgate.errors import ImageError
from oodgate.results import Result


class DecisionLog:
    """It holds no file name, since names can identify people."""

    def __init__(self, path: Path) -> None:
        self.writer = LineWriter(sys.stdout.fileno() if path == Path("-") else path)

    async def record(
        self, call: Call, uploads: Sequence[Upload], results: Sequence[Result], threshold: float
    ) -> None:
        hashes = await asyncio.to_thread(lambda: [_sha256(upload) for upload in uploads])
        shared = {
            "time": timestamp(),
            "request_id": call.id,
            "model": call.model,
            "bundle": call.bundle,
            "source": call.source,
            "monitored": call.monitored,
            "threshold": threshold,
        }
        for sha256, result in zip(hashes, results, strict=True):
            verdict = result.model_dump(exclude={"name", "error"}, exclude_none=True)
            verdict |= {"error": result.error.code} if result.error else {}
            self.writer.write(json.dumps(shared | {"sha256": sha256} | verdict))


def _sha256(upload: Upload) -> str | None:
    if isinstance(content := upload.content, ImageError):
        return None
    return hashlib.sha256(content if isinstance(content, bytes) else content.data).hexdigest()
