"""What peers, clients and health checks report about a member that does not answer."""
