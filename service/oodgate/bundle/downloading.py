"""Fetch a bundle that was packed with tar or zip."""

import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from oodgate.bundle.manifest import MANIFEST_FILE
from oodgate.bundle.reading import Bundle
from oodgate.bundle.writing import draft_of
from oodgate.errors import OodgateError, one_line

_SECONDS_TO_ANSWER = 60


def download_bundle(
    url: str, out: Path, wanted_id: str | None, token: str | None, force: bool
) -> Bundle:
    with draft_of(out, force) as draft, tempfile.TemporaryFile(dir=draft) as archive:
        _fetch(url.strip(), token, archive)
        _unpack(archive, draft)
        bundle = Bundle.open(draft)
        if wanted_id and bundle.manifest.id != wanted_id:
            raise OodgateError(f"The bundle has the id {bundle.manifest.id}, not {wanted_id}.")
        for path in draft.iterdir():
            if path.name not in {MANIFEST_FILE, *bundle.manifest.files}:
                path.unlink()
    return Bundle(out, bundle.manifest, bundle.arrays)


def _fetch(url: str, token: str | None, file: IO[bytes]) -> None:
    """Errors never quote the URL, whose query may be a signature."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or parts.password or " " in url:
            raise OodgateError("The URL must be http or https, with no password and no space.")
        request = Request(url)
        if token:
            request.add_unredirected_header("Authorization", f"Bearer {token.strip()}")
        with urlopen(request, timeout=_SECONDS_TO_ANSWER) as response:
            shutil.copyfileobj(response, file)
    except OSError as error:
        raise OodgateError(f"The download failed: {one_line(error)}.") from error
    except (HTTPException, ValueError) as error:
        raise OodgateError(f"The download failed: {type(error).__name__}.") from error


def _unpack(archive: IO[bytes], folder: Path) -> None:
    """A bundle is flat, so a member goes by its last name alone and cannot leave the folder."""
    try:
        for name, content in _members(archive):
            path = folder / PurePosixPath(name.replace("\\", "/")).name
            if not path.name.startswith("."):
                with path.open("xb") as file:
                    shutil.copyfileobj(content, file)
    except FileExistsError as error:
        raise OodgateError("The archive must hold one bundle, and nothing else.") from error
    except (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise OodgateError("The download is not a whole tar or zip archive.") from error
    if not (folder / MANIFEST_FILE).exists():
        raise OodgateError(f"The archive has no {MANIFEST_FILE}.")


def _members(archive: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    archive.seek(0)
    is_zip = archive.read(2) == b"PK"
    archive.seek(0)
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, zipped.open(entry)
    else:
        with tarfile.open(fileobj=archive) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content
