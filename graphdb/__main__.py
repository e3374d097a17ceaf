"""Where the `graphdb` command starts. It imports nothing heavy until the process is set up."""

import sys

from graphdb import system
from graphdb.cli.process import ending_on_ctrl_c, tune_process

_INTERRUPTED = 130  # the status that shells give a program which Ctrl-C has ended


def main() -> None:
    try:
        tune_process()
        system.set_up_output()
        with ending_on_ctrl_c():
            from graphdb.cli import app
        app.main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()
