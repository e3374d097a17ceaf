import pytest

from graphdb import DumpError
from tests.loading import rows


def indexing(items):
    """A list of tensors, and as many ops that each read an item whose index is known only when running."""
    made = [f"%x{n} : Tensor = aten::relu(%x)" for n in range(items)]
    packed = f"%l : Tensor[] = prim::ListConstruct({', '.join(f'%x{n}' for n in range(items))})"
    read = [
        f"%g{n} : Tensor = aten::__getitem__(%l, %i)\n%r{n} : Tensor = aten::sin(%g{n})" for n in range(items)
    ]
    return "\n".join(["graph(%x : Tensor, %i : int):", *made, packed, *read, "return (%r0)\n"])


def test_an_op_may_read_every_item_of_a_list_up_to_a_limit():
    [model] = rows(indexing(30))
    assert len(model["flow"]) == 30 + 30 * 30 + 1
    with pytest.raises(DumpError, match="items of lists"):
        rows(indexing(600))
