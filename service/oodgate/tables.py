"""Write results as JSON Lines, CSV or Parquet, a row at a time."""

import csv
from collections.abc import Callable, Iterable
from itertools import batched
from pathlib import Path

from oodgate.errors import OodgateError
from oodgate.outputs import replacing
from oodgate.results import Result

_ROWS_A_GROUP = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def json_line(result: Result) -> str:
    return result.model_dump_json(exclude_none=True)


def write_results(results: Iterable[Result], path: Path) -> None:
    """Write the format that the suffix names. A bad path is refused before any result is read."""
    if path.suffix.lower() not in _FORMATS:
        raise OodgateError(f"{path} must end in one of {', '.join(_FORMATS)}.")
    write, mark = _FORMATS[path.suffix.lower()]
    with replacing(path, mark) as draft:
        write(results, draft)


def _write_jsonl(results: Iterable[Result], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{json_line(result)}\n" for result in results)


def _write_csv(results: Iterable[Result], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(Result.model_fields))
        writer.writeheader()
        for result in results:
            error = result.error and f"{result.error.code}: {result.error.message}"
            writer.writerow({key: _cell(value) for key, value in result} | {"error": error})


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet would run such a file name or label as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _write_parquet(results: Iterable[Result], path: Path) -> None:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    schema = pa.schema(
        {
            "name": pa.string(),
            "score": pa.float64(),
            "p_value": pa.float64(),
            "is_ood": pa.bool_(),
            "label": pa.string(),
            "frames": pa.int64(),
            "error": pa.struct({"code": pa.string(), "message": pa.string()}),
        }
    )
    rows = (result.model_dump() for result in results)
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for group in batched(rows, _ROWS_A_GROUP, strict=False):
            writer.write_table(pa.Table.from_pylist(group, schema))


# Each format's writer, and what its files always hold.
_FORMATS: dict[str, tuple[Callable[[Iterable[Result], Path], None], bytes]] = {
    ".csv": (_write_csv, b"name,score,p_value"),
    ".jsonl": (_write_jsonl, b'"p_value":'),
    ".parquet": (_write_parquet, b"p_value"),
}
