"""Throttling"""
