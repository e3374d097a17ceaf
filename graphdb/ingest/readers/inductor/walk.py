"""Following the wrapper's statements in order, with what each of its variables holds."""

import ast
import re
from dataclasses import replace

from graphdb.errors import DumpError
from graphdb.ingest.readers.inductor.arguments import Arguments
from graphdb.ingest.readers.inductor.calls import Argument, call_op, launch
from graphdb.ingest.readers.inductor.memory import Held, Items, Layout, Memory, View, views_in
from graphdb.ingest.readers.inductor.syntax import device_in, dotted, dtype_in, parse, sizes, too_deep
from graphdb.ingest.readers.inductor.wrapper import MAIN, Line, Wrapper
from graphdb.ingest.readers.scanning import warn_unread
from graphdb.ir import Model, Node, Use

# A subgraph is followed at each call of it, so a few lines could stand for any number.
MAX_REPEATED_LINES = 500_000
MAX_CALL_DEPTH = 32
_MOST_RESULTS = 2**31
_LINE_LENGTH = 200  # a longer line counts as several

_ALLOCATION = re.compile(r"(?:torch\.|tracked_)?empty(?:_strided(?:_([a-z]++))?\w*+)?")
_VIEWS = {"reinterpret_tensor", "as_strided", "torch.as_strided"}
_LIBRARY = ("torch.ops.", "aten.", "extern_kernels.", "inductor_ops.", "_quantized.")
_GENERATED = re.compile(r"(?:cpp|triton)_\w++|\w++(?=\.(?:run|generated_kernel)$)")
_IDLE = re.compile(
    r"assert_\w++|run_intermediate_hooks|print|len|isinstance|\w++\.(?:size|stride|storage_offset)"
)
_BUFFER_NAME = re.compile(r"(?:\w*_)?buf[0-9]++")
_WORD = re.compile(r"\w++")
_INDEXED = re.compile(r"\b(\w++)\[")
_ASSIGNED = re.compile(r"^([^=\n]*+)= ", re.MULTILINE)
_DELETED = re.compile(r"^del (\w++)$", re.MULTILINE)


class Walk:
    def __init__(self, model: Model, wrapper: Wrapper) -> None:
        self.model, self.wrapper = model, wrapper
        self.memory = Memory(model.graph)
        self.arguments = Arguments(model, wrapper, self.memory)
        self.depth = 0
        self._followed: set[str] = set()
        self._repeated = 0

    def run(self) -> None:
        frame = _Frame(self, MAIN)
        returned = frame.run()
        output = Node(None, None, frame.line.number, "Output")
        for port, view in returned.items.items() if isinstance(returned, Items) else ():
            if isinstance(view, View):
                output.inputs.append(Use(self.memory.read(output, view), port))
        self.model.graph.nodes.append(output)
        for value, view in self.memory.views.items():
            value.held_to_end = value is view.buffer.owner and view.buffer.references > 0

    def call(self, name: str, arguments: Held, line: Line) -> Held:
        """Follow a partition or a subgraph as if its lines stood in the place of the call."""
        if name in self._followed:
            self._repeated += sum(1 + len(each.code) // _LINE_LENGTH for each in self.wrapper.functions[name])
        self._followed.add(name)
        if self._repeated > MAX_REPEATED_LINES:
            raise DumpError(
                f"repeated calls of subgraphs add more than {MAX_REPEATED_LINES:,} lines", line.number
            )
        if self.depth >= MAX_CALL_DEPTH:
            raise DumpError(f"subgraphs are nested more than {MAX_CALL_DEPTH} deep", line.number)
        self.depth += 1
        frame = _Frame(self, name)
        frame.bind("args", arguments)
        returned = frame.run()
        self.memory.hold(returned)
        for variable in list(frame.variables):
            frame.unbind(variable)
        self.depth -= 1
        return returned


class _Frame:
    def __init__(self, walk: Walk, function: str) -> None:
        self.walk, self.memory = walk, walk.memory
        self.lines = walk.wrapper.functions[function]
        self.line = self.lines[0]
        self.variables: dict[str, Held] = {}
        self.indexed = {name for line in self.lines for name in _INDEXED.findall(line.code)}
        self.origins: list[str] | None = None
        self.temporaries: list[Held] = []  # held until the end of the statement

    def run(self) -> Held:
        for line in self.lines:
            self.line = line
            self.memory.line, self.origins = self.line.number, self.line.origins or self.origins
            try:
                if self.line.block:
                    self._skip_block()
                    continue
                match statements := parse(self.line):
                    case [ast.Return(value=ast.expr() as returned)]:
                        return self._evaluate(returned)
                    case None:
                        warn_unread(self.walk.model, self.line.number, self.line.code)
                    case [ast.Assign(targets=[ast.Name(id=name)], value=value), ast.Delete() as deletion]:
                        self._reuse(name, value)
                        self._execute(deletion)
                    case _:
                        for statement in statements or ():
                            self._execute(statement)
                while self.temporaries:
                    self.memory.release(self.temporaries.pop())
            except RecursionError:
                raise too_deep(self.line) from None
        raise DumpError("the function's return is not understood", self.line.number)

    def bind(self, name: str, held: Held) -> None:
        if isinstance(held, View) and held.name is None:
            held.name = name
        self.memory.hold(held)
        self.unbind(name)
        self.variables[name] = held

    def unbind(self, name: str) -> None:
        self.memory.release(self.variables.pop(name, None))

    def _reuse(self, name: str, code: ast.expr) -> None:
        held = self._evaluate(code)
        if isinstance(held, View):
            held = replace(held, name=None)
            held.buffer.is_reused = True
        self.bind(name, held)

    def _execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Name(id="args")) if (
                not self.walk.depth
            ):
                for name, view in self.walk.arguments.declare([dotted(target) for target in targets]).items():
                    self.bind(name, view)
            case ast.Assign(targets=[target], value=value):
                self._assign(target, self._evaluate(value, dotted(target) or "_"), value)
            case ast.Delete(targets=targets):
                for target in targets:
                    self.unbind(dotted(target))
            case ast.Expr(value=ast.Call() as call):
                self._evaluate(call)
            case ast.Assert() | ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Global():
                pass
            case _:
                warn_unread(self.walk.model, self.line.number, self.line.code)

    def _assign(self, target: ast.expr, held: Held, code: ast.expr | None = None) -> None:
        match target:
            case ast.Name(id=name):
                if (
                    isinstance(held, View)
                    and isinstance(code, ast.Call)
                    and held.layout is not held.buffer.layout
                ):
                    held.is_part = True
                self.bind(name, held)
            case ast.Tuple(elts=targets):
                for index, each in enumerate(targets):
                    self._assign(each, self._item(held, index, dotted(each)))
            case ast.Subscript(value=value, slice=ast.Constant(value=int(index))):
                if isinstance(items := self._evaluate(value), Items):
                    self.memory.hold(held)
                    self.memory.release(items.items.get(index))
                    items.items[index] = held

    def _evaluate(self, code: ast.expr, target: str | None = None) -> Held:
        """`target` is the variable that gets the result."""
        match code:
            case ast.Name(id=name):
                return self.variables[name] if name in self.variables else self.walk.arguments.undefined(name)
            case ast.Call():
                return self._call(code, target)
            case ast.Subscript(value=value, slice=ast.Constant(value=int(index))):
                return self._item(self._evaluate(value), index, target)
            case ast.BinOp(left=ast.List(elts=[ast.Constant(value=None)]), op=ast.Mult()):
                return Items()
            case ast.Tuple(elts=items) | ast.List(elts=items):
                held: dict[int, Held] = {
                    index: each for index, item in enumerate(items) if (each := self._evaluate(item))
                }
                for each in held.values():
                    self.memory.hold(each)
                return self._temporary(Items(held)) if held else None
        return None

    def _temporary(self, items: Items) -> Items:
        self.memory.hold(items)
        self.temporaries.append(items)
        return items

    def _item(self, held: Held, index: int, name: str | None) -> Held:
        if not isinstance(held, Items):
            return None
        if held.node and index not in held.items:
            if name is None or name in self.indexed:  # a list among the results
                held.items[index] = Items(node=held.node, is_nested=True)
            elif _BUFFER_NAME.fullmatch(name):
                held.items[index] = self.memory.result(held.node, name)
                if not held.is_nested and index < _MOST_RESULTS:
                    held.node.outputs[-1].port = index
            self.memory.hold(held.items.get(index))
        return held.items.get(index)

    def _call(self, call: ast.Call, target: str | None) -> Held:
        match call.func:
            case ast.Subscript(value=ast.Attribute(attr="partitions"), slice=ast.Constant(value=int(number))):
                name = f"partition_{number}"
                if name not in self.walk.wrapper.functions:
                    raise DumpError(f"the dump is cut short: it lacks the function {name}", self.line.number)
            case _:
                name = dotted(call.func)
        if name in self.walk.wrapper.functions and call.args:
            returned = self.walk.call(name, self._evaluate(call.args[0]), self.line)
            self.temporaries.append(returned)
            self.memory.line = self.line.number
            return returned
        if allocation := _ALLOCATION.fullmatch(name):
            layout = Layout(*map(sizes, call.args[:2]))
            device = device_in(call) or (allocation[1] if allocation[1] != "p" else "cuda")
            return self.memory.allocate(layout, dtype_in(call), device)

        codes = list(call.args)
        if isinstance(call.func, ast.Attribute) and not _IDLE.fullmatch(name):
            receiver = call.func.value
            if isinstance(receiver, ast.Call) or self.variables.get(dotted(receiver)):
                name, codes = call.func.attr, [receiver, *codes]
        passed: list[tuple[int | str, ast.expr]] = list(enumerate(codes))
        passed += [(keyword.arg or "", keyword.value) for keyword in call.keywords]
        arguments = [Argument(key, code, self._evaluate(code)) for key, code in passed]
        first = arguments[0].held if arguments else None
        match name, first, codes:
            case "assert_size_stride", View(layout=layout), [_, shape, strides, *_]:
                layout.shape, layout.strides = sizes(shape), sizes(strides)
            case _, View(), [_, shape, strides, *_] if name in _VIEWS:
                return View(first.buffer, Layout(sizes(shape), sizes(strides)), dtype=first.dtype)
            case "alloc_from_pool", View(), [_, _, _, shape, strides]:
                return View(first.buffer, Layout(sizes(shape), sizes(strides)), dtype=dtype_in(call))
            case "aten.view.dtype" | "view", View(), _:
                return View(first.buffer, first.layout, dtype=dtype_in(call))
            case "copy_if_misaligned" | "copy_misaligned_inputs", _, _:
                return first
            case "clear", Items(), _:
                self.memory.clear(first)
            case _, _, [ast.Constant(value=int(index))] if name.endswith(".set_device"):
                self.memory.device_index = index
            case _ if _IDLE.fullmatch(name):
                pass
            case _ if name.startswith(_LIBRARY) or any(views_in(each.held) for each in arguments):
                return self._work(name, arguments, target)
        return None

    def _work(self, name: str, arguments: list[Argument], target: str | None) -> Held:
        origins, self.origins = self.origins, None
        generated = _GENERATED.match(name)
        kernel = generated[0] if generated else name.partition(".")[0]
        if generated or kernel in self.walk.wrapper.kernels:
            launch(self.memory, kernel, self.walk.wrapper.kernels.get(kernel), arguments, origins)
            return None
        op = name.removeprefix("torch.ops.") or "call"
        node = call_op(self.memory, op, arguments, origins, is_assigned=target is not None)
        if target is None or not _BUFFER_NAME.fullmatch(target):
            return None
        node.name = target
        return Items(node=node) if target in self.indexed else self.memory.result(node, target)

    def _skip_block(self) -> None:
        """A branch or loop is one node, which reads every tensor that it names."""
        code = self.line.code
        views = [
            view for name in dict.fromkeys(_WORD.findall(code)) for view in views_in(self.variables.get(name))
        ]
        assigned = dict.fromkeys(_WORD.findall(" ".join(_ASSIGNED.findall(code))))
        results = [name for name in assigned if isinstance(self.variables.get(name), Items)]
        if self.line.block == "for" or not (views or results):  # a check of values or sizes
            return
        node = Node(results[0] if results else None, self.line.block, self.line.number)
        node.inputs = [Use(self.memory.read(node, view), port) for port, view in enumerate(views)]
        self.memory.add_step(node)
        for name in results:
            self.bind(name, Items(node=node))
        for name in _DELETED.findall(code):
            self.unbind(name)
        message = "The kernels and buffers within this branch or loop are left out."
        self.walk.model.warn(self.line.number, "missing-body", message)
