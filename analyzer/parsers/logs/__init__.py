"""The log parser. It reads each log once, in blocks, and keeps only what can be merged."""
