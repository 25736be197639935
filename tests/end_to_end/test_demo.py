import json
import shlex
import subprocess
from itertools import takewhile

from tests.support import started


def test_the_demo_prints_right_verdicts_and_a_curl_line_that_works(tmp_path):
    with started("demo", cwd=tmp_path) as demo:
        printed = takewhile(lambda line: "Still serving" not in line, demo.process.stdout)
        lines = [line.strip() for line in printed]
        known = [line for line in lines if line.startswith("known/")]
        unknown = [line for line in lines if line.startswith("unknown/")]
        assert (len(known), len(unknown)) == (6, 3)
        assert all(line.endswith("OOD") for line in unknown)
        # One normal tile in twenty is flagged, by design.
        assert sum(line.endswith(f"({line[6:].split('-')[0]})") for line in known) >= 5
        (curl,) = (line for line in lines if line.startswith("curl"))
        answer = json.loads(subprocess.check_output([*shlex.split(curl), "--silent"]))
        assert answer["results"][0]["is_ood"]
