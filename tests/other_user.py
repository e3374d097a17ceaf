"""Running code as a user to whom file permissions apply: `nobody` if the tests run as root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.paths import ROOT

# Python may be installed in root's home, where `nobody` cannot look. So the process opens the folders that
# it imports from while it is still root, and from then on names them by their descriptors.
_BECOME_NOBODY = """
import os, pwd, sys

def opened(folders):
    return [f"/proc/self/fd/{os.open(f, os.O_RDONLY)}" for f in folders if os.path.isdir(f)]

sys.path[:] = opened(path or "." for path in sys.path)
for module in list(sys.modules.values()):
    if isinstance(getattr(module, "__path__", None), list):
        module.__path__[:] = opened(module.__path__)
nobody = pwd.getpwnam("nobody")
os.setgroups([])
os.setgid(nobody.pw_gid)
os.setuid(nobody.pw_uid)
"""


class OtherUser(NamedTuple):
    folder: Path  # that anyone may enter, unlike pytest's own
    home: Path  # that anyone may write

    @classmethod
    def within(cls, folder):
        folder.chmod(0o755)
        (home := folder / "home").mkdir()
        home.chmod(0o1777)
        for package in ("graphdb", "migrations"):  # the checkout may be out of reach too
            shutil.copytree(ROOT / package, folder / package)
        return cls(folder, home)

    def read_only_copy(self, file):
        """A copy in a folder of its own. This user may write neither."""
        (folder := self.folder / "read-only").mkdir()
        copy = shutil.copyfile(file, folder / file.name)
        copy.chmod(0o444)
        folder.chmod(0o555)
        return copy

    def run(self, code, *arguments):
        """What the code prints."""
        prelude = _BECOME_NOBODY if os.geteuid() == 0 else "import os"
        command = [sys.executable, "-c", f"{prelude}\nassert os.geteuid() != 0\n{code}", *arguments]
        environment = os.environ | {"HOME": str(self.home), "TMPDIR": str(self.home)}
        run = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return run.stdout
