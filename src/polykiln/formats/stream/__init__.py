"""The `.pkstream` file, as docs/stream-format.md states it."""

from polykiln.formats.stream.grid import grid_step
from polykiln.formats.stream.layout import SUFFIX
from polykiln.formats.stream.page_decoding import decode_page
from polykiln.formats.stream.page_encoding import encode_page
from polykiln.formats.stream.reader import open_stream
from polykiln.formats.stream.writer import StreamWriter

__all__ = ["SUFFIX", "StreamWriter", "decode_page", "encode_page", "grid_step", "open_stream"]
