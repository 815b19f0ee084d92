"""whystuck"""
