"""Reading a small text file that the user wrote: a query, or a list of names."""

import json
import sys
from pathlib import Path

from graphdb.errors import Error


def read_text(path: Path) -> str:
    """The text at `path`, or of standard input for `-`. It may be UTF-8, UTF-16 or UTF-32."""
    try:
        data = sys.stdin.buffer.read() if path == Path("-") else path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise Error(f"{path}: not {error.encoding.upper()} text at byte {error.start}") from error
    return text.replace("\r\n", "\n")
