"""oodgate check."""

import io
from typing import Annotated, Literal
from urllib.parse import urlencode

from typer import Argument, Option

from oodgate.cli import parameters as shared
from oodgate.console import printable
from oodgate.errors import OodgateError


def check(
    url: Annotated[str, Argument(metavar="URL")] = "http://127.0.0.1:8000",
    device: Annotated[Literal["cpu", "cuda"] | None, Option(help="Fail on any other.")] = None,
    bundle_id: Annotated[str | None, Option(help="Fail on any other.")] = None,
    api_key: shared.ApiKeyOption = None,
    api_key_file: shared.ApiKeyFileOption = None,
) -> None:
    """Have a running service score an image with each model. Alerts don't count it."""
    from PIL import Image

    from oodgate.api.keys import read_keys
    from oodgate.cli.asking import ask

    keys = read_keys(api_key, api_key_file)
    url = (url if "://" in url else f"http://{url}").rstrip("/")
    Image.radial_gradient("L").save(png := io.BytesIO(), "PNG")
    for model in ask(f"{url}/models", keys):
        query = urlencode({"model": model["name"], "monitor": "false"})
        (result,) = ask(f"{url}/score?{query}", keys, png.getvalue())["results"]
        line = "{name} ({id}): the {precision} graph on {device}".format(**model)
        print(printable(f"{line} scored a test image {result['score']:.2f}."))
        for field, wanted in {"device": device, "id": bundle_id}.items():
            if wanted and model[field] != wanted:
                raise OodgateError(f"Its {field} is {model[field]}, and should be {wanted}.")
