"""Our arrays are those of pyarrow, without its import of pandas."""

import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb.store.arrays import arrow_type, as_array
from tests.paths import EXAMPLES

BIGINTS = st.integers(-(2**63), 2**63 - 1)
VALUES = {
    "BIGINT": BIGINTS,
    "INTEGER": st.integers(-(2**31), 2**31 - 1),
    "DOUBLE": st.floats(allow_nan=False),
    "BOOLEAN": st.booleans(),
    "VARCHAR": st.text(),
    "TIMESTAMP": st.datetimes(),
    "BIGINT[]": st.lists(st.none() | BIGINTS, max_size=4).map(tuple),
    "BLOB": st.binary(),
}


@pytest.mark.parametrize("type", VALUES)
@settings(deadline=None, max_examples=30)
@given(data=st.data())
def test_an_array_equals_that_of_pyarrow(type, data):
    values = data.draw(st.lists(st.none() | VALUES[type], max_size=20))
    ours = as_array(values, type)
    ours.validate(full=True)
    assert ours.equals(pa.array(values, arrow_type(type)))


@pytest.mark.parametrize(
    ("value", "type", "error"),
    [
        (2**31, "INTEGER", OverflowError),
        (2**63, "BIGINT", OverflowError),
        (1.5, "BIGINT", TypeError),
        (1, "VARCHAR", TypeError),
        ("\ud800", "VARCHAR", ValueError),
    ],
)
def test_a_value_that_does_not_fit_is_refused(value, type, error):
    with pytest.raises(error):
        as_array([value], type)


def test_an_ingest_does_not_import_pandas():
    pytest.importorskip("pandas")
    program = "import graphdb, sys; graphdb.connect().ingest(sys.argv[1], jobs=1); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", program, EXAMPLES], capture_output=True, text=True, check=True
    )
    assert {"pyarrow", "pandas"} & set(run.stdout.split()) == {"pyarrow"}
