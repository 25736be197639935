"""The compose files, as Docker Compose reads them."""

import json

from tests.support import ROOT, succeed, tool


def services(*more_files):
    files = [f"--file={name}" for name in ("docker-compose.yml", *more_files)]
    done = succeed(*files, "config", "--format=json", command=[tool("docker-compose")], cwd=ROOT)
    return json.loads(done.stdout.replace("$$", "$"))["services"]
