"""The benchmark: whole runs of `whystuck analyze`, measured beside other tools."""
