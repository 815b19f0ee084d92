"""Rules for objects that are stuck. Each reports one kind of root of the blocker graph."""
