import sys
from pathlib import Path

from tests.support import run, started

# Text that fits the schema is still no image, and is rightly refused.
SETTINGS = """
[parameters]
"path.name" = "tiny"
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "413", "422"]
"""


def test_schemathesis_finds_no_answer_that_breaks_the_spec(bundle, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    with started("serve", bundle, "--api-key", "secret") as server:
        done = run(
            *("run", server.client.base_url.join("/openapi.json"), "--checks", "all"),
            *("--seed", 1, "--max-examples", 40, "--header", "Authorization: Bearer secret"),
            command=[Path(sys.executable).with_name("schemathesis")],
            cwd=tmp_path,
        )
    assert done.returncode == 0, done.stdout
