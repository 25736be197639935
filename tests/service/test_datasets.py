import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oodgate import OodgateError
from oodgate.datasets import Dataset
from tests.support import encoded, picture

PNG = encoded(picture())


def fill(folder, *names, content=PNG):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def listing(folder):
    return {os.path.relpath(sample.name, folder): sample.label for sample in Dataset(folder)}


def test_top_folders_are_labels_and_side_files_are_ignored(tmp_path):
    fill(tmp_path, "cat/a.JPG", "cat/2026/b.Png", "dog/no-suffix", "dog/a.jpg_large", "loose.webp")
    fill(tmp_path, "cat/._a.JPG", ".cache/c.png", "__MACOSX/cat/a.jpg", "cat/@eaDir/thumb.jpg")
    fill(tmp_path, "cat/Thumbs.db", "cat/a.xmp", "LICENSE", "labels.csv", content=b"text")
    fill(tmp_path, "cat/a.THM")
    assert len(Dataset(tmp_path).ignored) == 5
    assert listing(tmp_path) == {
        "cat/2026/b.Png": "cat",
        "cat/a.JPG": "cat",
        "dog/a.jpg_large": "dog",
        "dog/no-suffix": "dog",
        "loose.webp": None,
    }


def test_links_are_followed_but_not_in_circles(tmp_path):
    fill(tmp_path, "store/a.png")
    (root := tmp_path / "root").mkdir()
    (root / "cat").symlink_to(tmp_path / "store")
    (root / "again").symlink_to(root)
    (root / "dead.png").symlink_to(tmp_path / "gone")
    assert listing(root) == {"cat/a.png": "cat", "dead.png": None}


def test_a_name_that_is_not_utf8_becomes_text(tmp_path):
    try:
        fill(tmp_path, os.fsdecode(b"caf\xe9/a.png"))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert listing(tmp_path) == {"caf\\xe9/a.png": "caf\\xe9"}


def test_hugging_face_shards_with_numbered_classes(tmp_path):
    fill(tmp_path, ".store/outside.png")
    cells = [{"bytes": PNG, "path": "a.png"}, {"bytes": None, "path": ".store/outside.png"}, None]
    info = {"info": {"features": {"label": {"names": ["cat", "dog"]}}}}
    table = pa.table(
        {"pixel_values": cells, "label": [1, 0, -1]}, metadata={"huggingface": json.dumps(info)}
    )
    pq.write_table(table, tmp_path / "train-0.parquet")
    pq.write_table(pa.table({"file_name": ["a.png"]}), tmp_path / "metadata.parquet")
    data = Dataset(tmp_path)
    assert len(data) == 3
    assert [(sample.image, sample.label) for sample in data] == [
        (PNG, "dog"),
        (tmp_path / ".store/outside.png", "cat"),
        (b"", None),
    ]


def test_one_large_row_group_is_streamed(tmp_path):
    random = np.random.default_rng(0)
    table = pa.table({"image": [random.bytes(100_000) for _ in range(600)]})
    options = {"use_dictionary": False, "write_batch_size": 8}
    pq.write_table(table, tmp_path / "big.parquet", **options)
    del table
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in Dataset(tmp_path / "big.parquet")]
    assert len(held) == 600
    assert max(held) < 15e6


def test_data_without_images_is_refused_with_the_cause(tmp_path):
    fill(tmp_path, "scans/a.dcm", "broken.parquet", content=b"text")
    (tmp_path / "empty").mkdir()
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "text.parquet")
    with pytest.raises(OodgateError, match="empty path"):
        Dataset("")
    for name, cause in {
        "missing": "does not exist",
        "empty": "holds no images",
        "scans": "such as a.dcm",
        "broken.parquet": "not a readable Parquet file",
        "text.parquet": "`image` column",
    }.items():
        with pytest.raises(OodgateError, match=cause):
            Dataset(tmp_path / name)
