"""Rows are packed by column name."""

import pytest

from graphdb.store.append import append_models, pack, pack_row
from graphdb.store.store import Store

NOTE = {"message": "m", "code": "c", "severity": "info", "model_id": 0}


def test_the_order_of_columns_does_not_matter_and_one_left_out_is_null():
    store = Store(None)
    with store.transaction() as connection:
        append_models(connection, [{"note": pack_row("note", NOTE)}])
    stored = store.cursor().execute("SELECT model_id, line, severity, code, message FROM note")
    assert stored.fetchall() == [(0, None, "info", "c", "m")]


def test_a_misspelt_column_is_refused():
    with pytest.raises(KeyError, match="note has no column lien"):
        pack_row("note", NOTE | {"lien": 3})


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="same length"):
        pack("note", {"model_id": [0, 0], "line": [1]})
