"""Writers take turns, also with those of release 0.1.0, which lock with flock and no library."""

from contextlib import ExitStack

from graphdb.store.lock import is_write_locked, write_lock
from tests.store.helpers import WINDOWS, beside, running

COUNT = """
import contextlib, os, pathlib, sys, time
from graphdb.store.lock import write_lock

@contextlib.contextmanager
def released_lock(path):
    import fcntl
    while True:
        with open(f"{path}.lock", "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink:
                yield
                os.unlink(file.name)
                return

counter = pathlib.Path(sys.argv[1])
lock = {"today": write_lock, "released": released_lock}[sys.argv[2]]
with lock(counter):
    print("ready", flush=True)
input()
for _ in range(100):
    with lock(counter):
        count = int(counter.read_text())
        time.sleep(0.001)
        counter.write_text(str(count + 1))
    time.sleep(0.003)
"""


def test_no_two_writers_hold_it_at_once(new_database):
    new_database.write_text("0")
    locks = ["today"] * 4 if WINDOWS else ["today", "released"] * 2
    with ExitStack() as stack:
        writers = [stack.enter_context(running(COUNT, new_database, lock)) for lock in locks]
        assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 4
        for writer in writers:
            print(file=writer.stdin, flush=True)
        assert [writer.wait() for writer in writers] == [0] * 4
    assert (new_database.read_text(), beside(new_database)) == ("400", [])


def test_a_reader_sees_the_holder_and_creates_no_file(new_database):
    assert not is_write_locked(new_database)
    assert beside(new_database) == []
    with write_lock(new_database):
        assert is_write_locked(new_database)
