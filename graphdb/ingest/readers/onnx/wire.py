"""Protobuf's wire format, as far as it takes to step from one field to the next."""

VARINT, BYTES = 0, 2  # wire types, which are the low three bits of a field's tag
FIXED_WIDTHS = {1: 8, 5: 4}  # by wire type


def varint_at(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it. Raises IndexError if `data` ends within it."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        value, position = value | (byte & 0x7F) << shift, position + 1
        if byte < 0x80:
            break
    return value, position


def as_varint(number: int) -> bytes:
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
