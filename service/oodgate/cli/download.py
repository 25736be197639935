"""oodgate download."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oodgate.console import say


def download(
    url: Annotated[
        str,
        Argument(metavar="URL", envvar="OODGATE_DOWNLOAD_URL", help="A bundle as .tar.gz or .zip."),
    ],
    out: Annotated[Path, Option(help="The folder to write.")],
    bundle_id: Annotated[
        str | None, Option(envvar="OODGATE_BUNDLE_ID", help="Refuse any other bundle.")
    ] = None,
    token: Annotated[
        str | None, Option(envvar="OODGATE_DOWNLOAD_TOKEN", help="Sent as a bearer token.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace --out if it is a bundle.")] = False,
) -> None:
    """Fetch a packed bundle over HTTP, check it, and put it in place whole."""
    from oodgate.bundle.downloading import download_bundle

    bundle = download_bundle(url, out, bundle_id, token, force)
    say(f"Wrote {out} (id {bundle.manifest.id}).")
