"""oodgate demo."""

import shlex
import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from oodgate.cli import parameters as shared
from oodgate.options import MEMORY_BUDGET_MIB, MIB, Limits, Monitoring


def demo(
    folder: Annotated[Path, Option(help="Where the images and the bundle go.")] = Path("models"),
    host: shared.HostOption = "127.0.0.1",
    port: shared.PortOption = 8000,
    api_key: shared.ApiKeyOption = None,
    no_auth: shared.NoAuthOption = False,
    fit_only: Annotated[bool, Option("--fit-only", help="Write the bundle, and stop.")] = False,
) -> None:
    """Fit on photos of brick, grass and gravel, serve the detector, and try it over HTTP."""
    from oodgate.api.catalog import Catalog
    from oodgate.api.connections import Address, url_of
    from oodgate.api.keys import read_keys, require_key_off_loopback
    from oodgate.api.logs import start_log
    from oodgate.api.server import build_service, run_server
    from oodgate.detector import Detector
    from oodgate.memory import MemoryBudget

    images, bundle = folder / "demo-images", folder / "demo"
    if fit_only:
        return _fit(images, bundle)
    address, keys = Address.resolve(host, port), read_keys(api_key)
    require_key_off_loopback(address.host, keys, no_auth)
    listener = address.listen()  # a port that is taken shows now, not after the fit
    _fit(images, bundle)
    budget = MemoryBudget(MEMORY_BUDGET_MIB * MIB)
    with closing(start_log("warning")) as log:
        catalog = Catalog(bundle, partial(Detector.load, budget=budget))
        service = build_service(catalog, budget, Limits(), Monitoring(), log)
        threading.Thread(target=_try_it, args=(url_of(listener), images, keys), daemon=True).start()
        return run_server(service, listener, keys)


def _fit(images: Path, bundle: Path) -> None:
    from oodgate.cli import handover

    handover.write_demo_images(images)
    if not bundle.exists():
        handover.fit([str(images / "train")], bundle)


def _try_it(url: str, images: Path, keys: list[str]) -> None:
    from oodgate.cli.asking import ask

    paths = [*sorted(images.glob("known/*.png")), *sorted(images.glob("unknown/*.png"))]
    lines = [f"\n{'image':<24}{'score':>7}{'p-value':>9}  verdict"]
    for path in paths:
        answer = ask(f"{url}/score", keys, path.read_bytes())
        result = answer["results"][0]
        verdict = "OOD" if result["is_ood"] else f"in distribution ({result.get('label')})"
        name = path.relative_to(images).as_posix()
        lines.append(f"{name:<24}{result['score']:>7.2f}{result['p_value']:>9.3f}  {verdict}")
    key = '--oauth2-bearer "$OODGATE_API_KEY" ' if keys else ""
    lines += [
        f"\nScores above {answer['threshold']:.2f} are OOD. Try it, here or at {url}/docs:\n",
        f"  curl {key}-F {shlex.quote(f'file=@{paths[-1].absolute()}')} {url}/score\n",
        "Still serving. Ctrl-C stops it.",
    ]
    print("\n".join(lines), flush=True)
