"""The files that release 0.1.0 wrote, at schema revision 0001. `record.py` shows how they were made.

`graphs.duckdb` holds seven of that release's examples with tags, and the objects of `user_objects.sql`.
`snapshot.duckdb`, `parquet/` and the dump `postgres.sql` are its exports of the model unet-onnx.
"""

import tarfile
from pathlib import Path

HERE = Path(__file__).parent


def released(name, folder):
    """Unpack one of them into `folder`, and return its path."""
    with tarfile.open(HERE / "0001" / "files.tar.xz") as archive:
        members = [member for member in archive if member.name.split("/")[0] == name]
        archive.extractall(folder, members, filter="data")
    return folder / name
