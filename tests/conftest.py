import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import COMMAND

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def probjoin(tmp_path):
    """Run the installed command in a scratch folder, and check its exit status. Text in, text out."""

    def run(*args, stdin="", status=0):
        done = subprocess.run(
            [COMMAND, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=tmp_path,
            timeout=300,
        )
        done.raw = done.stdout
        done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (done.returncode, None), done.stderr
        return done

    return run


@pytest.fixture
def write(tmp_path):
    """Write a file in the scratch folder, and return its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def public_data():
    """The folder that holds published-tables/ and csv-spectrum/, which are not part of this project."""
    folder = os.environ.get("PROBJOIN_TEST_DATA")
    if not folder:
        pytest.skip("PROBJOIN_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def published(public_data, write, tmp_path):
    """Save this probjoin.toml in stats/, with the publishers' files that it names."""

    def install(toml):
        write("stats/probjoin.toml", toml)
        for entry in tomllib.loads(toml)["table"]:
            shutil.copy(public_data / "published-tables" / entry["file"], tmp_path / "stats")

    return install
