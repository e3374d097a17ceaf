"""Finding the scope that a user names."""

from collections.abc import Collection

from graphdb.errors import Error, did_you_mean_path


def find_path(model: str, path: str, known: Collection[str]) -> str:
    """PyTorch's users know layers/0/mlp as layers.0.mlp, so either will do."""
    dotted = {candidate.replace("/", "."): candidate for candidate in known}
    found = path if path in known else dotted.get(path.strip("/").replace("/", "."))
    if found is None:
        advice = did_you_mean_path(path, known) or " `graphdb show` lists its modules."
        raise Error(f"{model} has no scope '{path}'.{advice}")
    return found
