"""oodgate serve."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oodgate.cli import parameters as shared
from oodgate.options import (
    MAX_MEGAPIXELS,
    MEMORY_BUDGET_MIB,
    MIB,
    RELOAD_SECONDS,
    Limits,
    LogLevel,
    Monitoring,
)

Bundles = Annotated[
    Path, Argument(metavar="BUNDLE", envvar="OODGATE_BUNDLE", help="A bundle, or a folder of them.")
]


def serve(
    bundle: Bundles,
    host: shared.HostOption = "127.0.0.1",
    port: shared.PortOption = 8000,
    api_key: shared.ApiKeyOption = None,
    api_key_file: shared.ApiKeyFileOption = None,
    no_auth: shared.NoAuthOption = False,
    name: Annotated[str | None, Option(help="One bundle's name, if not its folder's.")] = None,
    default_model: Annotated[str | None, Option(help="For requests that name none.")] = None,
    bundle_id: Annotated[str | None, Option(help="Serve this bundle alone; never reload.")] = None,
    reload_seconds: Annotated[
        float, Option(min=0, help="Between looks for new bundles; 0 for never.")
    ] = RELOAD_SECONDS,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    tpr: shared.TprOption = None,
    threads: shared.ThreadsOption = None,
    max_batch: shared.MaxBatchOption = None,
    max_body_mib: Annotated[float, Option(min=0, help="Largest request.")] = Limits.max_body_mib,
    max_images: Annotated[int, Option(min=1, help="Most images in a request.")] = Limits.max_images,
    max_megapixels: shared.MaxMegapixelsOption = MAX_MEGAPIXELS,
    max_queue: Annotated[int, Option(min=1, help="Most images waiting.")] = Limits.max_queue,
    memory_budget_mib: Annotated[
        int, Option(min=1, help="For bodies and pixels.")
    ] = MEMORY_BUDGET_MIB,
    upload_timeout: Annotated[
        float, Option(min=0.1, help="Seconds an upload may stall.")
    ] = Limits.upload_timeout,
    idle_timeout: Annotated[
        int, Option(min=1, help="Seconds a connection may be idle.")
    ] = Limits.idle_timeout,
    drain_seconds: Annotated[
        int, Option(min=0, help="Go on accepting, unready, for so long after SIGTERM.")
    ] = Limits.drain_seconds,
    max_sources: Annotated[
        int, Option(min=1, help="Most sources with metrics of their own, for each model.")
    ] = Monitoring.max_sources,
    burst_size: Annotated[
        int, Option(min=1, help="Near-identical images in a row, which alerts count as one.")
    ] = Monitoring.burst_size,
    decision_log: Annotated[
        Path | None, Option(help="A file to add a line to for each image; - for standard output.")
    ] = None,
    log_level: Annotated[LogLevel, Option(help="info has a line for each request.")] = "info",
) -> None:
    """Serve bundles over HTTP."""
    from oodgate.api.catalog import Catalog
    from oodgate.api.connections import Address
    from oodgate.api.keys import read_keys, require_key_off_loopback
    from oodgate.api.logs import start_log
    from oodgate.api.server import build_service, run_server
    from oodgate.detector import Detector
    from oodgate.memory import MemoryBudget

    address, keys = Address.resolve(host, port), read_keys(api_key, api_key_file)
    require_key_off_loopback(address.host, keys, no_auth)
    budget = MemoryBudget(memory_budget_mib * MIB)
    load = partial(
        Detector.load,
        device=device,
        precision=precision,
        tpr=tpr,
        threads=threads,
        max_batch=max_batch,
        max_megapixels=max_megapixels,
        budget=budget,
    )
    limits = Limits(
        max_body_mib, max_images, max_queue, upload_timeout, idle_timeout, drain_seconds
    )
    monitoring = Monitoring(max_sources, burst_size, decision_log)
    with closing(start_log(log_level)) as log:
        catalog = Catalog(bundle, load, name, default_model, bundle_id)
        service = build_service(catalog, budget, limits, monitoring, log)
        with address.listen() as listener, catalog.watched(reload_seconds):
            run_server(service, listener, keys)
