"""Bounds on hostile or broken input, set well above real bundles. docs/inputs.md lists them."""

MIB = 1 << 20

BLOCK_BYTES = 8 * MIB
# Steps that copy text take this much at a time, which stays in the cache and maps no new memory.
PIECE_BYTES = 120 << 10
HEAD_BYTES = 64 << 10

NESTING = 12  # Layers of archive and compression. Real bundles reach five.
MEMBERS = 1_000_000  # Per input file. A large must-gather has some 100,000.

# Logs compress about 10 to 50 times, and the most repetitive about 300.
EXPANSION_RATIO = 500
FREE_EXPANSION_BYTES = 256 * MIB
# All layers of one input file together, so that many small bombs do not add up.
FREE_TOTAL_EXPANSION_BYTES = 2048 * MIB

LINE_BYTES = 16 * MIB  # Real log lines reach 31 kB.
JSON_LINE_BYTES = 256 * MIB  # `oc get --raw` prints a whole list as one line.
TAR_HEADER_BYTES = MIB
PASTE_BYTES = 4 * MIB  # Larger files are not looked at for quoting or a uniform indent.
