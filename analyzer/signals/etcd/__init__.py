"""What the etcd rules share: the members, their absences, elections, quorum and API outages."""

from analyzer.signals.etcd.absences import member_absences
from analyzer.signals.etcd.outages import api_outages
from analyzer.signals.etcd.raft import elections

__all__ = ["api_outages", "elections", "member_absences"]
