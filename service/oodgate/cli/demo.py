"""oodgate demo."""

import json
import shlex
import threading
from pathlib import Path
from typing import Annotated

from typer import Option

from oodgate.cli import parameters as shared
from oodgate.options import Limits


def demo(
    folder: Annotated[Path, Option(help="Where the images and the bundle go.")] = Path("models"),
    host: shared.HostOption = "127.0.0.1",
    port: shared.PortOption = 8000,
) -> None:
    """Fit on photos of brick, grass and gravel, serve the detector, and try it over HTTP."""
    from oodgate.api.server import address, listen, run_server
    from oodgate.cli import handover
    from oodgate.detector import Detector

    listener = listen(host, port)  # a port that is taken shows now, not after the fit
    images, bundle = folder / "demo-images", folder / "demo"
    handover.write_demo_images(images)
    if not bundle.exists():
        handover.fit([str(images / "train")], bundle)
    detector = Detector.load(bundle)
    threading.Thread(target=_try_it, args=(address(listener), images), daemon=True).start()
    run_server(detector, listener, Limits())


def _try_it(url: str, images: Path) -> None:
    from urllib.request import ProxyHandler, build_opener

    opener = build_opener(ProxyHandler({}))
    paths = [*sorted(images.glob("known/*.png")), *sorted(images.glob("unknown/*.png"))]
    lines = [f"\n{'image':<24}{'score':>7}{'p-value':>9}  verdict"]
    for path in paths:
        with opener.open(f"{url}/score", path.read_bytes()) as response:
            answer = json.load(response)
        result = answer["results"][0]
        verdict = "OOD" if result["is_ood"] else f"in distribution ({result.get('label')})"
        name = path.relative_to(images).as_posix()
        lines.append(f"{name:<24}{result['score']:>7.2f}{result['p_value']:>9.3f}  {verdict}")
    lines += [
        f"\nScores above {answer['threshold']:.2f} are OOD. Try it, here or at {url}/docs:\n",
        f"  curl -F {shlex.quote(f'file=@{paths[-1].absolute()}')} {url}/score\n",
        "Still serving. Ctrl-C stops it.",
    ]
    print("\n".join(lines), flush=True)
