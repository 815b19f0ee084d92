"""Real etcd and kube-apiserver binaries under injected faults, for test data with known answers."""
