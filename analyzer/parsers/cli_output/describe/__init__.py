"""The output of `kubectl describe`.

`tree` reads its keys and values, `objects` turns them into rows, and `conditions` reads its table
of conditions. Its table of events is read like that of `kubectl get`.
"""
