"""How fast questions are answered, and how much room the answers' data takes."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import graphdb
from benchmarks import measuring
from benchmarks.measuring import Figure, at_most, faster, megabytes, race, require_same, seconds
from benchmarks.peer import Ladybug
from benchmarks.questions import OTHER_WAYS, PATH_SEARCHES, QUESTIONS, Question
from benchmarks.workspace import MANY_NODES, Workspace
from graphdb.store.store import Store

_ONE_LINER = """import duckdb, sys
print(duckdb.connect(sys.argv[1], read_only=True).execute('SELECT count(*) FROM node').fetchone()[0])"""
_A_MODEL = """SELECT name, source FROM model SEMI JOIN (FROM node WHERE kind = 'Output') USING (model_id)
              ORDER BY macs DESC NULLS LAST, name LIMIT 1"""
_A_START = """MATCH (a:Conv)-[*..9]->(b:Add) WITH a, count(b) AS ends WHERE ends > 1
              RETURN a.model, id(a) ORDER BY id(a) LIMIT 1"""
_ROUNDS = 7

Ask = Callable[[str, Any], Any]  # takes a text and its parameters, and gives rows


class _Times(NamedTuple):
    name: str
    again: float
    first: float
    sql: float
    ladybug: float | None  # for a question that spans models
    warns: bool


def _rows(ask: Ask, text: str, model: str) -> list[tuple[Any, ...]]:
    return list(ask(text, {"model": model} if "$model" in text else None))


def _for_the_first_time(db: graphdb.Database, store: Store, text: str, params: Any) -> graphdb.Result:
    """An open database remembers plans, warnings and lookups. A store on the same file can clear them."""
    with store.cursor() as cursor:
        store.memo(cursor).clear()
    return db.query(text, params)


def questions(space: Workspace) -> Iterator[Figure]:
    stored = space.database(MANY_NODES)
    peer = Ladybug(stored.path, space.folder / "ladybug")
    with graphdb.connect(stored.path) as db, closing(Store(stored.path)) as store:
        times = [_times(question, db, store, peer) for question in QUESTIONS]
    peer.close()
    spanning = [(each.name, each.again, each.first, each.ladybug) for each in times if each.ladybug]
    for name, again, _, theirs in spanning:
        yield faster(1, f"query: {name}", again, "Ladybug", theirs)
    again, first, theirs = map(geometric_mean, list(zip(*spanning, strict=True))[1:])
    what = f"geometric mean of the {len(spanning)} that span models, on {stored.nodes:,} nodes"
    yield faster(8, what, again, "Ladybug", theirs)
    yield faster(8, "the same, asked for the first time", first, "Ladybug", theirs)
    for each in times:
        yield at_most(1.3, f"query: {each.name}", each.again, "hand-written SQL", each.sql, seconds)
    for each in times:
        if each.warns:
            what = f"query: {each.name}, asked for the first time, with its warning"
            yield at_most(1.3, what, each.first, "hand-written SQL, with none", each.sql, seconds)
    size = stored.path.stat().st_size
    yield at_most(0.5, "size of that database", size, "Ladybug", peer.path.stat().st_size, megabytes)
    yield at_most(0.5, "size of that database", size, "its dumps", stored.dump_bytes, megabytes)


def _times(question: Question, db: graphdb.Database, store: Store, peer: Ladybug) -> _Times:
    [(model, _)] = db.sql(_A_MODEL)
    with store.cursor() as cursor:
        asks = [
            partial(_rows, partial(_for_the_first_time, db, store), question.query, model),
            partial(_rows, db.query, question.query, model),
            partial(_rows, lambda *statement: cursor.execute(*statement).fetchall(), question.sql, model),
            partial(_rows, peer.ask, question.ladybug, model),
        ]
        answers = [sorted(ask()) for ask in asks]
        require_same(question.name, *answers)
        if answers[0] in ([], [(0,)]):
            raise SystemExit(f"{question.name}: these dumps give no answer to time")
        first, again, sql = race(asks[:3], _ROUNDS)
    if "$model" in question.query:  # Ladybug has no key for a model's name, so that race would be unfair
        return _Times(question.name, again, first, sql, None, warns=False)
    [theirs] = race(asks[3:], rounds=2)
    return _Times(question.name, again, first, sql, theirs, bool(db.query(question.query).warnings))


def other_ways(space: Workspace) -> Iterator[Figure]:
    """Questions as people also put them, each asked for the first time."""
    path = space.database(MANY_NODES).path
    with graphdb.connect(path) as db, closing(Store(path)) as store:

        def rows(text: str, params: Any = None) -> list[tuple[Any, ...]]:
            return list(_for_the_first_time(db, store, text, params))

        for plain, others in OTHER_WAYS.items():
            asks = [partial(rows, text) for text in (plain, *others.values())]
            require_same(plain, *(sorted(ask()) for ask in asks))
            as_one, *times = race(asks, _ROUNDS)
            for name, time in zip(others, times, strict=True):
                yield at_most(2, name, time, "one pattern", as_one, seconds)
        [(model, start)] = db.query(_A_START)
        for name, text in PATH_SEARCHES.items():
            from_one = text.replace("(a:Conv)", "(a:Conv {model: $model, node_id: $start})")
            asks = [partial(rows, text), partial(rows, from_one, {"model": model, "start": start})]
            require_same(name, *(len(ask()) for ask in asks))
            anywhere, one = race(asks, _ROUNDS)
            yield at_most(5, f"{name}, with LIMIT", anywhere, "the same from one start", one, seconds)


def one_model(space: Workspace) -> Iterator[Figure]:
    stored = space.database(MANY_NODES)
    alone_path = space.folder / "one.duckdb"
    texts = {
        "long-lived conv outputs": QUESTIONS[0].query,
        "reachability": "MATCH (a:Conv)-[*]->(b:Conv) RETURN count(*)",
    }
    with graphdb.connect(stored.path) as among, graphdb.connect(alone_path) as alone:
        [(model, source)] = among.sql(_A_MODEL)
        alone.ingest(source, name=model)
        for name, text in texts.items():
            asks = [partial(_rows, partial(db.query, models=model), text, model) for db in (among, alone)]
            require_same(name, *(sorted(ask()) for ask in asks))
            in_large, in_own = race(asks, rounds=15)
            what = f"{name} in one model among {stored.nodes:,} nodes"
            yield at_most(2, what, in_large, "that model alone", in_own, seconds)


def start_up(space: Workspace) -> Iterator[Figure]:
    ask = partial(measuring.graphdb, "query", "--db", space.small_database)
    count = partial(measuring.python, "-c", _ONE_LINER, space.small_database)
    require_same("the number of nodes", ask("MATCH (n) RETURN count(*)").split()[-1], count().strip())
    ours, theirs = race([partial(ask, QUESTIONS[0].query), count], rounds=15)
    yield at_most(2, "`graphdb query`, whole process", ours, "a duckdb one-liner", theirs, seconds)
