"""The output of tools other than `kubectl`: one module for each."""
