"""`fit` and `export`: the two ways to a new bundle."""

from collections.abc import Sequence
from pathlib import Path

import torch

from oodgate.bundle import Bundle, Description, check_destination, write_bundle
from oodgate.bundle.manifest import CHECKPOINT_FILE
from oodgate.calibration import require_images
from oodgate.console import say
from oodgate.datasets import Dataset
from oodgate.options import Device
from oodgate.runtime import resolve_device
from oodgate_training.checkpoint import Checkpoint, library_versions
from oodgate_training.export.assembly import serving_files
from oodgate_training.export.embedders import export_embedders
from oodgate_training.inference import run_graph
from oodgate_training.recipes import find_recipe
from oodgate_training.settings import FitSettings
from oodgate_training.splits import split
from oodgate_training.statistics import fit_scorer
from oodgate_training.statistics.reconstruction import default_epochs
from oodgate_training.survey import Entry, image_spec, survey


def fit(
    data: Dataset,
    out: Path,
    settings: FitSettings,
    *,
    calibration: Dataset | None = None,
    device: Device = "auto",
    force: bool = False,
) -> Bundle:
    """Fit a detector on `data`, and write its bundle to `out`."""
    check_destination(out, force)
    device = resolve_device(device)
    recipe = find_recipe(settings.recipe)
    training, held_out = split(data, calibration, settings)

    backbone = recipe(training, settings)
    spec = image_spec(training, backbone.input_size)
    embedders = export_embedders(backbone, training, spec)
    embedded = run_graph(embedders.fastest(device), training, spec, "embedding", "Embedding")

    say("Fitting the auto-encoder and the statistics")
    epochs = settings.epochs or default_epochs(len(embedded.entries))
    settings = settings.model_copy(update={"input_size": spec.input_size, "epochs": epochs})
    classes, numbers = _classes(embedded.entries, settings.labels)
    scorer = fit_scorer(torch.from_numpy(embedded.values), numbers, settings)

    files = serving_files(embedders, scorer, held_out, spec, settings.tpr, device)
    files[CHECKPOINT_FILE] = Checkpoint(backbone, scorer, training.hashes()).to_bytes()
    description = Description(
        recipe=settings.recipe,
        settings=settings.model_dump(mode="json"),
        backbone=backbone.source,
        image=spec,
        classes=classes if scorer.classifies else [],
        tpr=settings.tpr,
        fitted_images=len(embedded.entries),
        libraries=library_versions(),
    )
    write_bundle(out, description, files, force)
    return Bundle.open(out)


def export(
    bundle: Bundle, calibration: Dataset, out: Path, *, device: Device = "auto", force: bool = False
) -> Bundle:
    """Make new graphs from a bundle's checkpoint, and set their thresholds on `calibration`."""
    check_destination(out, force)
    device = resolve_device(device)
    spec, tpr = bundle.manifest.image, bundle.manifest.tpr
    checkpoint = Checkpoint.from_bundle(bundle)
    held_out = survey(calibration).without(checkpoint.fitted)
    require_images(len(held_out), tpr)

    embedders = export_embedders(checkpoint.backbone, held_out, spec)
    files = serving_files(embedders, checkpoint.scorer, held_out, spec, tpr, device)
    files[CHECKPOINT_FILE] = checkpoint.to_bytes()
    description = bundle.manifest.model_copy(update={"libraries": library_versions()})
    write_bundle(out, description, files, force)
    return Bundle.open(out)


def _classes(entries: Sequence[Entry], use_labels: bool) -> tuple[list[str], list[int | None]]:
    """The class names, and each entry's number among them. One label alone is no class."""
    names = sorted({entry.label for entry in entries if entry.label is not None})
    if not use_labels or len(names) < 2:
        names = []
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    return names, [numbers.get(entry.label) for entry in entries]
