"""Rules about nodes and their connections to the API server."""
