"""Go programs"""
