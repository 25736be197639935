"""Parse a multipart body in memory, so that no request image touches the disk."""

import io
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from python_multipart.multipart import MultipartParser, parse_options_header

_MAX_PARTS = 10_000


@dataclass
class Part:
    headers: dict[bytes, bytes] = field(default_factory=dict)
    content: io.BytesIO = field(default_factory=io.BytesIO)

    def disposition(self, key: bytes) -> str | None:
        _, options = parse_options_header(self.headers.get(b"content-disposition"))
        return options[key].decode(errors="replace") if key in options else None


async def parts(content_type: str, chunks: AsyncIterator[bytes]) -> AsyncIterator[Part]:
    """Each part as soon as it is whole. Raises `ValueError` on a malformed or unfinished body."""
    _, options = parse_options_header(content_type)
    if not options.get(b"boundary"):
        raise ValueError("its Content-Type gives no boundary")
    collector = _Collector()
    parser = MultipartParser(
        options[b"boundary"],
        {
            "on_header_field": lambda data, start, end: collector.name.extend(data[start:end]),
            "on_header_value": lambda data, start, end: collector.value.extend(data[start:end]),
            "on_header_end": collector.end_header,
            "on_part_data": collector.add_content,
            "on_part_end": collector.end_part,
            "on_end": collector.end_body,
        },
    )
    async for chunk in chunks:
        parser.write(chunk)
        whole, collector.whole = collector.whole, []
        for part in whole:
            yield part
    if not collector.ended:
        raise ValueError("it ends before its closing boundary")


class _Collector:
    def __init__(self) -> None:
        self.name, self.value = bytearray(), bytearray()
        self.whole: list[Part] = []
        self.ended = False
        self._part = Part()
        self._count = 0

    def end_header(self) -> None:
        self._part.headers[bytes(self.name).lower()] = bytes(self.value)
        self.name.clear()
        self.value.clear()

    def add_content(self, data: bytes, start: int, end: int) -> None:
        self._part.content.write(memoryview(data)[start:end])

    def end_part(self) -> None:
        self._count += 1
        if self._count > _MAX_PARTS:
            raise ValueError(f"it has more than {_MAX_PARTS:,} parts")
        self.whole.append(self._part)
        self._part = Part()

    def end_body(self) -> None:
        self.ended = True
