"""The CI gate: exit codes, baselines, and the comparison of two results."""
