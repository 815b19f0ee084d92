"""Nodes"""
