"""A query that needs too much memory ends with advice."""

import pytest

import graphdb
from graphdb.store.store import Store
from graphdb.store.user_sql import run_sql

HUNGRY = "SELECT len(list(x)) FROM range(20_000_000) AS numbers (x)"


def test_a_query_stops_at_the_limit_and_the_database_goes_on():
    store = Store(None, "50MB")
    with pytest.raises(graphdb.QueryError, match="allow more with --memory-limit"):
        run_sql(store, HUNGRY, None, None)
    store.memory_limit = "2GB"
    assert list(run_sql(store, HUNGRY, None, None)) == [(20_000_000,)]


def test_tables_in_memory_do_not_count():
    store = Store(None, "50MB")
    store.cursor().close()
    with store.transaction() as connection:
        connection.execute("CREATE TABLE numbers AS FROM range(20_000_000)")
    assert list(run_sql(store, "SELECT sum(range % 2) FROM numbers", None, None)) == [(10_000_000,)]


def test_the_default_is_at_most_4_gib():
    with graphdb.connect() as db:
        [(limit,)] = db.sql("SELECT parse_formatted_bytes(current_setting('memory_limit'))")
    assert 0 < limit <= 4 * 2**30


@pytest.mark.parametrize("size", ["much", "0GB", "1GB'; SELECT '"])
def test_a_limit_that_is_no_size(size):
    with pytest.raises(graphdb.Error, match="a size such as 16GB"):
        Store(None, size).cursor()
