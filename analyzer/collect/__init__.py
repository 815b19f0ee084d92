"""The collection of a live cluster into an archive that the analysis takes.

Every request is an HTTP GET that the user's own `oc` or `kubectl` makes. `collector` has the steps.
With the analysis, this package shares only the declared kinds and the record of its calls.
"""
