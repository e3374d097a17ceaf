"""The first line of each printed form. These are searched in every text, so they need no parser."""

# Only the last `def forward(` of a line can start a dump, which also keeps a long line of them linear.
FORWARD = r"def forward\((?:[^d\n]++|d(?!ef forward\())*+$"
GRAPH = r"graph\([\w, *]*+\):[ \t]*+$"
TABLE = r"opcode[ \t]++name[ \t]++target[ \t]++args[ \t]++kwargs[ \t]*+$"
