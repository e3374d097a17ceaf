"""Known edits to the nodes of a real graph, and a disguise that changes every name and the order."""

from collections import defaultdict
from dataclasses import replace

from graphdb.ingest.locate import locate
from graphdb.report.graph import load_nodes
from graphdb.report.subject import subject_of
from graphdb.store.store import Store


def nodes_of(model, database=None):
    with subject_of(*locate(Store(database), str(model))) as subject:
        return load_nodes(subject)


def disguised(nodes, random):
    """A copy with other names, scopes and source lines, in another order."""
    copies = {
        node: replace(
            node, name=f"n{random.getrandbits(60)}", scope_id=None, attrs=node.attrs | {"source": "x:1"}
        )
        for node in nodes
    }
    for node in copies.values():
        node.uses = [use._replace(source=copies[use.source]) for use in node.uses]
        random.shuffle(node.uses)
        node.bodies = [[copies[inner] for inner in body] for body in node.bodies]
    return random.sample(list(copies.values()), len(copies))


class Editor:
    """Each edit returns the change that it made. No two edits are within `apart` edges of each other."""

    def __init__(self, nodes, random, apart=2):
        self.nodes, self.random, self.apart = nodes, random, apart
        self.ops = [node for node in nodes if node.step is not None and not node.bodies and node.results]
        self.readers = defaultdict(list)
        for node in nodes:
            for use in node.uses:
                self.readers[use.source].append(node)
        self.taken = set()

    def edit(self):
        return self.random.choice([self.insert, self.remove, self.set_attribute, self.replace_op])()

    def insert(self):
        """The new op is a copy of one that the graph already has, so its looks do not give it away."""
        reader = self._site(self._computed)
        like = self.random.choice([node for node in self.ops if self._is_unary(node)] or self.ops)
        use = self.random.choice(self._computed(reader))
        result = use.tensor._replace(port=0)
        first = use._replace(port=use.port and 0, position=None)
        new = replace(like, name="inserted", results=[result], uses=[first])
        reader.uses[reader.uses.index(use)] = use._replace(source=new, tensor=result)
        self.nodes.append(new)
        return "added"

    def remove(self):
        node = self._site(lambda node: self._is_unary(node) and self.readers[node])
        [read] = self._computed(node)
        for reader in self.readers[node]:
            reader.uses = [
                use._replace(source=read.source, tensor=read.tensor) if use.source is node else use
                for use in reader.uses
            ]
        gone = {node} | {
            use.source for use in node.uses if use is not read and self.readers[use.source] == [node]
        }
        self.nodes[:] = [other for other in self.nodes if other not in gone]
        return "removed"

    def set_attribute(self):
        node = self._site(lambda node: True)
        node.attrs = node.attrs | {"raw": node.attrs.get("raw", {}) | {"edited": 1}}
        return "changed"

    def replace_op(self):
        node = self._site(lambda node: node.uses or self.readers[node])
        others = [other for other in self.ops if other.op != node.op]
        like = self.random.choice(others) if others else replace(node, op="another")
        node.op, node.kind, node.family = like.op, like.kind, like.family
        return "changed"

    def _computed(self, node):
        return [use for use in node.uses if use.tensor and use.source.family != "Stored"]

    def _is_unary(self, node):
        links = [use for use in node.uses if use.source.family != "Stored"]
        return len(node.results) == len(links) == 1 and links[0].tensor

    def _site(self, fits):
        free = [node for node in self.ops if node not in self.taken and fits(node)]
        if not free:
            raise LookupError("no room for the edit")
        site = self.random.choice(free)
        near = {site}
        for _ in range(self.apart):
            around = [
                other for node in near for other in (*self.readers[node], *(u.source for u in node.uses))
            ]
            near.update(other for other in around if other.family != "Stored")
        self.taken |= near
        return site
