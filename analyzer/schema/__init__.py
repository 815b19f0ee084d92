"""The data types that all stages share: tables, log messages, detections and pictures."""
