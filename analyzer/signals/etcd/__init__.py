"""What the etcd rules share.

From the input to the conclusions:

- `members` and `membership`: which members there are, under their ids, names and addresses
- `logs`: which logs are complete, and who wrote them
- `failed_calls`, `outages` and `stuck_calls`: API calls that waited, in logs and in goroutine dumps
- `coverage`: whether the logs can rule a fault out
- `health_checks` and `metrics`: what etcdctl, the etcd operator and alerts say
- `raft`: elections, and times with no leader
- `reports`: each source's reports that a member does not answer
- `absences`: those reports, merged by member and period
- `quorum`: when quorum was lost, and proof that it held
- `hangs`: the outages that waited on an absent member

`describe` and `timeline` cite and draw these.
"""
