"""ONNX Runtime's fused attention, with the caches that it returns."""

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size, Sizes
from graphdb.ingest.sizes.known import Call, Untold, check_at_most, same_size, with_size
from graphdb.ingest.sizes.rules.base import RUNTIME, ShapeRule, Tables, like, rule

_TOKENS = -2  # the axis of a cache: (batch, heads, tokens, head size)


def _projecting(past_port: int | None) -> ShapeRule:
    """Attention that makes queries, keys and values from its input, with one weight."""

    def shapes(call: Call) -> list[Sizes | None]:
        *tokens, features = call.shape(0)
        rows, columns = call.shape(1)
        same_size("the features of the input and of the weight", features, rows)
        _, key_width, width = call.integers("qkv_hidden_sizes") or (formulas.divide(columns, 3),) * 3
        result = (*tokens, width)
        if past_port is None:
            return [result]
        if not call.has(past_port):
            heads = call.integer("num_heads")
            return [result, (2, tokens[0], heads, tokens[1], formulas.divide(key_width, heads))]
        past = call.operand(past_port).shape
        if past and not call.integer("past_present_share_buffer", 0):
            past = with_size(past, _TOKENS, formulas.add(past[_TOKENS], tokens[1]))
        return [result, past]

    return shapes


def _multi_head(past_port: int) -> ShapeRule:
    """From `past_port` on come the past's keys, its values, and how much of a shared buffer is filled."""

    def shapes(call: Call) -> list[Sizes | None]:
        batch, queries = call.shape(0)[:2]
        heads = call.integer("num_heads")
        keys, key_size, value_size = _keys_and_head_sizes(call, heads)
        result = (batch, queries, formulas.multiply(heads, value_size))
        if call.has(past_port + 2):
            return [result, call.operand(past_port).shape, call.operand(past_port + 1).shape]
        if call.has(past_port):
            past = call.operand(past_port).shape or (None,) * 4
            same_size("the batches of the query and of the past", batch, past[0])
            keys = formulas.add(keys, past[_TOKENS])
        return [
            result,
            *((batch, heads, keys, size) for size in (key_size, value_size)),
            (batch, heads, queries, keys),
        ]

    return shapes


def _keys_and_head_sizes(call: Call, heads: int) -> tuple[Size, Size, Size]:
    query = call.shape(0)
    if not call.has(1):  # the query has keys and values packed into it
        size = query[-1] if len(query) == 5 else formulas.divide(query[-1], 3 * heads)
        return query[1], size, size
    key = call.shape(1)
    same_size("the batches of the query and of the keys", query[0], key[0])
    if len(key) == 5:  # (batch, tokens, heads, 2, head size), with the values
        return key[1], key[-1], key[-1]
    if len(key) == 4:  # laid out as a cache
        return key[_TOKENS], key[-1], call.shape(2)[-1]
    return key[1], formulas.divide(key[-1], heads), formulas.divide(call.shape(2)[-1], heads)


def _packed_multi_head(call: Call) -> Sizes:
    query = call.shape(0)
    return query[0], call.shape(2)[-1] if call.has(2) else formulas.multiply(query[1], query[-1])


def _grouped_head_size(call: Call) -> Size:
    heads = call.integer("num_heads")
    if not call.has(1):  # the query has keys and values packed into it
        heads += 2 * call.integer("kv_num_heads")
    return formulas.divide(call.shape(0)[-1], heads)


def _grouped_result(call: Call) -> Sizes:
    head_size = call.integer("v_head_size", 0) or _grouped_head_size(call)
    return with_size(call.shape(0), -1, formulas.multiply(call.integer("num_heads"), head_size))


def _group_query(call: Call) -> list[Sizes | None]:
    """The cache is as long as the value of the seventh operand, or as the past if that is longer."""
    batch, queries, _ = result = _grouped_result(call)
    keys, head_size = call.operand(6).scalar, _grouped_head_size(call)
    check_at_most("the number of new tokens", queries, keys)
    if call.has(7) and call.integer("do_rotary", 0) and not call.has(9):
        check_at_most("the total length", keys, call.shape(7)[0])
    cache: Sizes = (batch, call.integer("kv_num_heads"), keys, head_size)
    if call.has(3):
        past = call.operand(3).shape or (None,) * 4
        same_size("the batches of the query and of the past", batch, past[0])
        if call.integer("kv_cache_bit_width", 0):
            head_size = past[-1]
        length = (
            past[_TOKENS] if call.integer("sliding_window_cache", 0) else formulas.larger(past[_TOKENS], keys)
        )
        cache = (
            *cache[:2],
            length,
            same_size("the head sizes of the query and of the past", head_size, past[-1]),
        )
    return [result, cache, cache, (batch, call.integer("num_heads"), queries, keys)]


def _in_place_cache(call: Call) -> list[Sizes | None]:
    return [_grouped_result(call), call.operand(3).shape, call.operand(4).shape]


def _linear(call: Call) -> list[Sizes | None]:
    value, value_heads = call.shape(2), call.integer("kv_num_heads")
    heads = max(call.integer("q_num_heads"), value_heads)
    width = formulas.multiply(heads, formulas.divide(value[-1], value_heads))
    return [with_size(value, -1, width), call.operand(3).shape]


def _gated_delta(call: Call) -> list[Sizes | None]:
    if not call.has(2):
        raise Untold
    value = call.shape(2)
    return [with_size(value, -2, formulas.larger(call.shape(0)[-2], value[-2])), call.operand(6).shape]


def _position_bias(call: Call) -> Sizes:
    return 1, call.shape(0)[1], call.operand(1).scalar, call.operand(2).scalar


def _gated_position_bias(call: Call) -> Sizes:
    batch, tokens = call.shape(6 if call.has(6) else 0)[:2]
    return batch, call.integer("num_heads"), tokens, tokens


def _remove_padding(call: Call) -> list[Sizes | None]:
    batch, tokens, hidden = call.shape()
    return [(None, hidden), (batch, tokens), (formulas.add(batch, 1),), (1,)]


def _beam_search(call: Call) -> list[Sizes | None]:
    batch, returned = call.shape()[0], call.operand(4).scalar
    return [(batch, returned, call.operand(1).scalar), (batch, returned)]


RULES: Tables = {
    RUNTIME: {
        "Attention DecoderMaskedSelfAttention": rule(_projecting(past_port=4)),
        "QAttention": rule(_projecting(past_port=8), 2),
        "PackedAttention": rule(_projecting(past_port=None)),
        "MultiHeadAttention": rule(_multi_head(past_port=6)),
        "DecoderMaskedMultiHeadAttention": rule(_multi_head(past_port=5)),
        "PackedMultiHeadAttention": rule(_packed_multi_head),
        "GroupQueryAttention": rule(
            _group_query, 0, *[lambda call: call.operand(3 if call.has(3) else 0).dtype] * 2, 0
        ),
        "PagedAttention SparsePagedAttention SparseAttention": rule(_in_place_cache, 0, 3),
        "LongformerAttention QOrderedLongformerAttention QOrderedAttention DecoderAttention": rule(like(0)),
        "LinearAttention": rule(_linear, 0, 3),
        "GatedDeltaNet": rule(_gated_delta, 0, 6),
        "RelativePositionBias": rule(_position_bias),
        "GatedRelativePositionBias": rule(_gated_position_bias),
        "RemovePadding": rule(_remove_padding, 0, "int32"),
        "RestorePadding": rule(lambda call: (*call.shape(1), call.shape(0)[-1])),
        "BeamSearch WhisperBeamSearch": rule(_beam_search, "int32", lambda call: None),
        "GreedySearch Sampling": rule(
            lambda call: (call.shape()[0], call.operand(1).scalar), "int32", "float32"
        ),
    }
}
