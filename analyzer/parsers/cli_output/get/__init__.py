"""The tables that `kubectl get` prints.

`tables` finds a table and chooses its `layout`. `body` walks down its rows, and `columns` splits
each into cells. A kind's declaration gives its layout; `events` and `revisions` have the others.
"""
