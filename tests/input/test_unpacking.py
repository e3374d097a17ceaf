"""Compressed files, archives, files that are no dump, and the limits."""

import bz2
import gzip
import io
import lzma
import random
import struct
import tarfile
import zipfile

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import graphdb
from graphdb.errors import DumpError
from graphdb.ingest.dumps import read_dumps
from graphdb.ingest.files import archives, streams
from graphdb.ingest.files.archives import Member
from graphdb.ingest.options import IngestOptions
from tests.loading import members, models, rows
from tests.paths import EXAMPLES, SHARED, needs_corpus

DUMP = b"digraph {\n  a -> b\n}\n"
HLO = b"HloModule m, is_scheduled=true\n\nENTRY main {\n  ROOT a = f32[2] parameter(0)\n}\n"
NOISE = random.Random(0).randbytes(3 * 1024**2)
CODECS = {
    "gzip": lambda data: gzip.compress(data, 1, mtime=0),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": bz2.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
}
gzipped = CODECS["gzip"]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def tarred(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def outcomes(data, **options):
    """For each member its number of models, or its error."""
    return [(m.name, m.error.cause if m.error else len(m.models)) for m in members(data, **options)]


class CountingFile(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("name", ["unet-nncf.dot", "unet-onnx.onnx"])
def test_compressed(codec, name):
    data = (EXAMPLES / name).read_bytes()
    assert rows(CODECS[codec](data)) == rows(data) != []


@pytest.mark.parametrize("codec", CODECS)
def test_joined_streams_are_one(codec):
    assert len(models(CODECS[codec](DUMP + DUMP[:9]) + CODECS[codec](DUMP[9:]))) == 2


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_data_that_is_cut_short_is_refused(codec):
    [(_, cause)] = outcomes(CODECS[codec](DUMP)[:-3])
    assert cause.startswith("the compressed data is damaged or cut short")


def test_zstd_that_opens_with_a_skippable_frame():
    frame = b"\x50\x2a\x4d\x18" + struct.pack("<II", 4, 0)
    assert len(models(frame + CODECS["zstd"](DUMP))) == 1


def test_a_name_says_nothing_of_compression(tmp_path):
    (tmp_path / "plain.dot.gz").write_bytes(DUMP)
    (tmp_path / "packed.dot.xz").write_bytes(gzipped(DUMP))
    with graphdb.connect() as db:
        assert db.ingest(tmp_path).added == ["packed", "plain"]


def old_tar():
    """As before POSIX, with no magic word."""
    data = bytearray(tarred({"a.dot": DUMP}))
    data[257:265], data[148:156] = bytes(8), b" " * 8
    data[148:156] = b"%06o\0 " % sum(data[:512])
    return bytes(data)


ODD_ARCHIVES = {
    "tar without a magic word": old_tar(),
    "zip that opens with an array": zipped({"input.npy": b"\x93NUMPY\x01\x00", "a.dot": DUMP}),
    "zip that was meant to be split": b"PK\x07\x08" + zipped({"a.dot": DUMP}),
    "zip behind a program": b"#!/bin/sh\nexit\n" + zipped({"a.dot": DUMP}),
}


@pytest.mark.parametrize("kind", ODD_ARCHIVES)
def test_archives_that_start_oddly(kind):
    assert outcomes(ODD_ARCHIVES[kind])[-1] == ("a.dot", 1)


@needs_corpus
@pytest.mark.parametrize("name", ["labelled.tar", "npy-first.zip", "split-marker.zip", "v7.tar"])
def test_archives_of_real_tools(name):
    with graphdb.connect() as db:
        summary = db.ingest(SHARED / "corpus-faults" / "archives" / name)
    assert (len(summary.added), summary.failures) == (1, [])


def test_a_zip_that_is_cut_short_is_refused():
    [(_, cause)] = outcomes(zipped({"a.dot": DUMP})[:-30])
    assert cause.startswith("the zip archive is damaged or cut short")


def test_the_members_before_a_cut_in_a_compressed_tar_load():
    found = outcomes(gzipped(tarred({"a.dot": DUMP, "weights.bin": NOISE}))[:-100_000])
    assert found[0] == ("a.dot", 1)
    assert "cut short" in found[-1][1]


def test_a_cut_tar_is_listed_once_and_fails_no_dump_that_asks_for_a_sibling(monkeypatch):
    headers = []
    monkeypatch.setattr(archives, "Member", lambda *fields: headers.append(fields) or Member(*fields))
    files = {f"{number}.dot": DUMP for number in range(30)}
    files["m.before_optimizations.txt"] = files["m.cpu_after_optimizations.txt"] = HLO
    *loaded, _, (_, cause) = outcomes(tarred(files | {"weights.bin": NOISE})[:-100_000])
    assert loaded == [(name, 1) for name in files]
    assert "cut short" in cause
    assert len(headers) == 33


@pytest.mark.parametrize("codec", CODECS)
def test_a_wrong_checksum_behind_a_tar_is_reported(codec):
    data = bytearray(CODECS[codec](tarred({"a.dot": DUMP}) + bytes(300_000)))
    data[-3] ^= 1
    assert "damaged" in outcomes(bytes(data))[-1][1]


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (b"\x1f\x8b\x00" + NOISE[:5000], 0),
        (b"BZh has started\n" + DUMP, 1),
        (DUMP + b"\0", 1),
        (b"one\0 two\0\0\n" + DUMP + b"other output\n" * 20, 1),
    ],
    ids=["weights that start as gzip does", "a log that starts as bzip2 does", "a C string", "several"],
)
def test_a_chance_likeness_to_another_sort_of_file(data, found):
    assert outcomes(data) == [(None, found)]


def test_a_long_stream_comes_back_whole(monkeypatch):
    monkeypatch.setattr(streams, "_SPOOLED_IN_MEMORY", 10)
    [model] = models(gzipped(tarred({"log": b"waiting\n" * 400_000 + DUMP})))
    assert model.line == 400_001


@pytest.mark.parametrize("pack", [zipped, tarred, *(lambda f, c=c: c(tarred(f)) for c in CODECS.values())])
def test_members(pack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "../größe.dot": DUMP,
        "weights.bin": NOISE[:200_000],
        "broken.dot": DUMP[:-2],
        "two.dot.xz": CODECS["xz"](DUMP * 2),
        "inner.zip": zipped({"a.dot": DUMP, "b.tgz": gzipped(tarred({"./c.dot": DUMP}))}),
    }
    assert outcomes(pack(files)) == [
        ("../größe.dot", 1),
        ("weights.bin", 0),
        ("broken.dot", "the DOT graph is cut short: it has no closing brace"),
        ("two.dot.xz", 2),
        ("inner.zip!a.dot", 1),
        ("inner.zip!b.tgz!c.dot", 1),
    ]
    assert not [*tmp_path.iterdir(), *tmp_path.parent.glob("*.dot")]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_empty_archive_is_no_dump(pack):
    assert outcomes(pack({})) == [(None, 0)]


@pytest.mark.parametrize("length", [515, 1024, 1100])
def test_a_tar_that_is_cut_short_is_refused(length):
    name, cause = outcomes(tarred({"a.dot": DUMP, "b.dot": DUMP})[:length])[-1]
    assert name is None
    assert cause.startswith("the tar archive is damaged or cut short")


def test_a_wrong_checksum_after_a_tar_is_found():
    data = gzipped(tarred({"a.dot": DUMP}) + bytes(2 * 1024**2))
    assert outcomes(data[:-8] + bytes(4) + data[-4:])[-1][1].startswith("the compressed data is damaged")


def test_an_encrypted_member_is_refused():
    data = bytearray(zipped({"a.dot": DUMP}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert outcomes(bytes(data)) == [("a.dot", "the member is encrypted: unpack the archive first")]


def test_endless_nesting_is_refused():
    data = DUMP
    for _ in range(20):
        data = gzipped(data)
    assert outcomes(data) == [(None, "archives and compression are nested more than 8 deep")]


HEADER = b'{"__metadata__": {"graph": "' + b"digraph {\n a -> b\n}\n" * 9000 + b'"}}'
WEIGHTS = {
    "raw": NOISE,
    "zeros": bytes(len(NOISE)),
    "small integers": struct.pack("<256h", *range(256)) * 6000,
    "quantized": bytes(range(100, 160)) * 60_000,
    "safetensors": struct.pack("<Q", len(HEADER)) + HEADER + NOISE,
    "npy": b"\x93NUMPY\x01\x00v\x00{'descr': '<f4'}" + NOISE,
    "gzipped": gzipped(NOISE),
    "PyTorch": zipped({"model/data.pkl": b"\x80\x02", "model/code/a.py": DUMP, "model/data/0": NOISE}, 0),
    "npz": zipped({"a.npy": NOISE}, 0),
}


@pytest.mark.parametrize("kind", WEIGHTS)
def test_weights_are_skipped_by_their_head(kind):
    file = CountingFile(WEIGHTS[kind])
    [found] = read_dumps(file, IngestOptions(max_bytes=1000))
    assert (found.models, found.error) == ([], None)
    assert file.bytes_read < len(NOISE) / 2


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_weights_in_an_archive_are_passed_over(pack):
    file = CountingFile(pack({"weights.bin": NOISE, "a.dot": DUMP}))
    assert [len(member.models) for member in read_dumps(file, IngestOptions(max_bytes=1000))] == [0, 1]
    assert file.bytes_read < len(NOISE) / 2


@pytest.mark.parametrize("pack", [bytes, *CODECS.values(), lambda data: zipped({"a": data})])
def test_the_limit_refuses_a_dump_and_skips_other_text(pack):
    padding = b"\n" * 1000
    [(_, cause)] = outcomes(pack(DUMP + padding), max_bytes=1000)
    assert cause == "the file unpacks to more than the limit of 1,000 bytes; --max-bytes raises it"
    assert [found for _, found in outcomes(pack(DUMP + padding), max_bytes=len(DUMP) + 1000)] == [1]
    assert [found for _, found in outcomes(pack(b"a,b" + padding), max_bytes=1000)] == [0]


def test_the_limit_is_for_all_members_together():
    found = outcomes(zipped({"a": DUMP, "b": DUMP, "c": DUMP}), max_bytes=2 * len(DUMP))
    assert [count for _, count in found[:2]] == [1, 1]
    assert "more than the limit" in found[2][1]


def test_a_huge_member_of_a_compressed_tar_is_refused_unread():
    member = tarfile.TarInfo("bomb")
    member.size = 3 * 1024**3
    [(_, cause)] = outcomes(gzipped(member.tobuf() + bytes(10240)))
    assert "more than the limit of 2 GiB" in cause


def test_only_the_wanted_reader_is_used():
    text = (EXAMPLES / "unet-torchscript.txt").read_bytes() + (EXAMPLES / "unet-nncf.dot").read_bytes()
    onnx = (EXAMPLES / "unet-onnx.onnx").read_bytes()
    for wanted, in_text, in_onnx in [
        (None, ["torchscript", "nncf"], ["onnx"]),
        ("torchscript", ["torchscript"], []),
        ("dot", ["dot"], []),
        ("torchviz", [], []),
        ("onnx", [], ["onnx"]),
    ]:
        assert [model.format for model in models(text, wanted_format=wanted)] == in_text
        assert [model.format for model in models(onnx, wanted_format=wanted)] == in_onnx


FILES = {"a.dot": DUMP, "b" * 120: gzipped(DUMP)}
PACKED = [
    *(codec(DUMP) for codec in CODECS.values()),
    *(zipped(FILES, method) for method in (0, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)),
    tarred(FILES)[:4096],
    gzipped(tarred(FILES)),
    zipped({"inner.zip": zipped(FILES)}, 0),
]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(PACKED), st.randoms(use_true_random=True), st.integers(1, 4), st.booleans())
def test_damaged_packing_gives_models_or_an_error(data, chance, changes, cut):
    damaged = bytearray(data[: chance.randrange(1, len(data))] if cut else data)
    for _ in range(changes):
        damaged[chance.randrange(len(damaged))] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
    found = members(bytes(damaged))
    assert found
    assert all(
        member.error is None or (isinstance(member.error, DumpError) and not member.models)
        for member in found
    )
