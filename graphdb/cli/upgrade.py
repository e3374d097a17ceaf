"""The upgrade command."""

from graphdb.cli import options
from graphdb.cli.opening import existing_database
from graphdb.cli.printing import say
from graphdb.display import printable


def upgrade(db: options.Db = options.DEFAULT_DB) -> None:
    """Bring a database of an older release up to this release's schema.

    graphdb reads an older file as it is, and upgrades it at the first write. Run this so that BI tools,
    which open the file themselves, see the new tables and columns. Older releases cannot open it afterwards.

    \b
    graphdb upgrade --db graphs.duckdb
    """
    with existing_database(db) as database:
        upgraded = database.upgrade()
    name = printable(str(db))
    say(f"Upgraded {name}." if upgraded else f"{name} is up to date.")
