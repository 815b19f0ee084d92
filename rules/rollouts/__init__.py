"""Rollouts"""
