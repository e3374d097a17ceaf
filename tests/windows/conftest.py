from tests.batch.conftest import database, db, dumps, first_database, new_database
from tests.store.helpers import WINDOWS

__all__ = ["database", "db", "dumps", "first_database", "new_database"]
collect_ignore_glob = [] if WINDOWS else ["test_*.py"]
