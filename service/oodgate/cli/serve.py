"""oodgate serve."""

from typing import Annotated

from typer import Option

from oodgate.cli import parameters as shared
from oodgate.options import MAX_MEGAPIXELS, MEMORY_BUDGET_MIB, Limits


def serve(
    bundle: shared.BundleArgument,
    host: shared.HostOption = "127.0.0.1",
    port: shared.PortOption = 8000,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    tpr: shared.TprOption = None,
    threads: shared.ThreadsOption = None,
    max_batch: shared.MaxBatchOption = None,
    max_body_mib: Annotated[
        float, Option(envvar="OODGATE_MAX_BODY_MIB", min=0, help="Largest request.")
    ] = Limits.max_body_mib,
    max_images: Annotated[
        int, Option(envvar="OODGATE_MAX_IMAGES", min=1, help="Most images in a request.")
    ] = Limits.max_images,
    max_megapixels: shared.MaxMegapixelsOption = MAX_MEGAPIXELS,
    max_queue: Annotated[
        int, Option(envvar="OODGATE_MAX_QUEUE", min=1, help="Most images waiting.")
    ] = Limits.max_queue,
    memory_budget_mib: Annotated[
        int, Option(envvar="OODGATE_MEMORY_BUDGET_MIB", min=1, help="For bodies and pixels.")
    ] = MEMORY_BUDGET_MIB,
    upload_timeout: Annotated[
        float, Option(envvar="OODGATE_UPLOAD_TIMEOUT", min=0.1, help="Seconds an upload may stall.")
    ] = Limits.upload_timeout,
) -> None:
    """Serve a bundle over HTTP."""
    from oodgate.api.server import listen, run_server
    from oodgate.detector import Detector

    detector = Detector.load(
        bundle,
        device=device,
        precision=precision,
        tpr=tpr,
        threads=threads,
        max_batch=max_batch,
        max_megapixels=max_megapixels,
        memory_budget_mib=memory_budget_mib,
    )
    limits = Limits(max_body_mib, max_images, max_queue, upload_timeout)
    run_server(detector, listen(host, port), limits)
