"""A program written against the release keeps working, on the released file and after its upgrade."""

import subprocess
import sys

import pytest

from tests.release.files import HERE


@pytest.mark.timeout(600)  # it starts some thirty commands
@pytest.mark.parametrize("database", ["old", "upgraded"])
def test_the_program_passes(request, tmp_path, database):
    (folder := tmp_path / "work").mkdir()
    command = [sys.executable, HERE / "program.py", request.getfixturevalue(database)]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
