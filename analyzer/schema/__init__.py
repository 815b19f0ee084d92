"""Private. The vocabulary that all stages share: tables, columns and log messages."""
