"""Write a bundle so that it appears whole or not at all."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from oodgate.bundle.manifest import FORMAT_VERSION, MANIFEST_FILE, Description, content_id
from oodgate.errors import OodgateError


def check_destination(out: Path, force: bool) -> None:
    """Refuse a destination that cannot be written, or whose replacement would lose data."""
    if os.path.lexists(out):
        own = _bundle_files(out)
        if own is None:
            raise OodgateError(f"{out} exists and is not a bundle. Choose another --out.")
        if not force:
            raise OodgateError(f"{out} exists. Choose another --out, or replace it with --force.")
        if others := sorted({path.name for path in out.iterdir()} - own - {".DS_Store"}):
            raise OodgateError(f"{out} also holds {others[0]}, which --force would delete.")
    parent = next(folder for folder in out.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise OodgateError(f"{out} cannot be written: {parent} is not a writable folder.")


def write_bundle(
    out: Path, description: Description, files: Mapping[str, bytes], force: bool = False
) -> None:
    fields = {
        "format_version": FORMAT_VERSION,
        **description.model_dump(mode="json", include=set(Description.model_fields)),
        "files": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
    }
    manifest = json.dumps({"id": content_id(fields), **fields}, indent=2) + "\n"

    with draft_of(out, force) as draft:
        # The manifest goes last: what a killed process leaves behind is not a bundle.
        for name, data in {**files, MANIFEST_FILE: manifest.encode()}.items():
            (draft / name).write_bytes(data)


@contextmanager
def draft_of(out: Path, force: bool) -> Iterator[Path]:
    """A hidden folder to fill. It becomes `out` if the block ends well."""
    check_destination(out, force)
    out = out.resolve()
    token = secrets.token_hex(4)
    new, old = (out.with_name(f".{out.name}.{role}-{token}") for role in ("new", "old"))
    try:
        new.mkdir(parents=True)
        yield new
        for path in new.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        if out.exists():
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _bundle_files(folder: Path) -> set[str] | None:
    """The files that a folder's manifest claims, if it is one of ours, of any version."""
    try:
        fields = json.loads((folder / MANIFEST_FILE).read_bytes())
        return {MANIFEST_FILE, *fields["files"]} if "format_version" in fields else None
    except OSError, KeyError, TypeError, ValueError:
        return None
