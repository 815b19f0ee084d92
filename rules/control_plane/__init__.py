"""Control plane"""
