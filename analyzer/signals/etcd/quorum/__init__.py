"""When etcd had no quorum, and the evidence that it kept quorum while a member was away."""
