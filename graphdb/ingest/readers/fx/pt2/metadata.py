"""What an archive tells of where a node came from: its modules, and the user's line."""

import re
from functools import lru_cache

from graphdb.ingest.readers.fx.program import Module
from graphdb.ingest.readers.pytorch import is_users_file

_FRAME = re.compile(r'File "([^"\n]++)", line ([0-9]++)')
# An entry of `nn_module_stack` is `key,path,class`, and in PyTorch 2.1 `key:(path,class)`.
_ENTRY = re.compile(r"((?:[^,:(]|\([^()]*+\))*+)(?:,(.*),([^,]*+)|:\((.*),([^,]*)\))")
# Until PyTorch 2.2 a path is Python code: `getattr(L['self'].down[0], '0')`.
_SELF = "L['self']"
_STEP = re.compile(r"""'([^']*+)'|(\w++)""")
# `self.layers[:2]` is a new container of the same modules.
_SLICE = re.compile(r"(?:\._modules)?[.[]slice\([^()]*+\)\]?(?:\._modules)?")
_MANGLED_SELF = "L__self___"


@lru_cache(maxsize=4096)
def users_line(stack_trace: str) -> str | None:
    """The innermost frame that is not PyTorch's own, as `model.py:12`."""
    frames = reversed(_FRAME.findall(stack_trace))
    return next((f"{file}:{line}" for file, line in frames if is_users_file(file)), None)


class ModuleStacks:
    """Reads the nodes' module stacks, and collects the class of each module that they name."""

    def __init__(self) -> None:
        self.modules: dict[str, Module] = {}
        self._path_of_key: dict[str, str] = {}
        self._innermost: dict[str, str | None] = {}

    def innermost(self, stack: str) -> str | None:
        """The dotted path of the module that made a node."""
        if stack not in self._innermost:
            paths = [self._read_entry(entry) for entry in map(_ENTRY.fullmatch, stack.split(";")) if entry]
            self._innermost[stack] = paths[-1] if paths else None
        return self._innermost[stack]

    def stored_name(self, name: str) -> str:
        """`down.0.weight` for PyTorch 2.1's `L__self___down_0.weight`."""
        if not name.startswith(_MANGLED_SELF):
            return name
        key, dot, rest = name.partition(".")
        return self._path_of_key.get(key, key.removeprefix(_MANGLED_SELF)) + dot + rest

    def _read_entry(self, entry: re.Match[str]) -> str:
        path = _SLICE.sub("", entry[2] or entry[4] or "")
        if _SELF in path:
            steps = (quoted or word for quoted, word in _STEP.findall(path.partition(_SELF)[2]))
            path = ".".join(step for step in steps if step != "_modules")
        class_name = (entry[3] or entry[5] or "").rpartition(".")[2]
        self._path_of_key[entry[1]] = path
        if class_name:
            self.modules.setdefault(path, Module(class_name, {}))
        return path
