"""Why the API server refuses to create a pod, or cannot call an admission webhook."""
