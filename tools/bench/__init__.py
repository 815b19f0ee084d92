"""The benchmark: the whole `whystuck analyze` beside its peers, on inputs made from a seed."""
