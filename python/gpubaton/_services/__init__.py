"""Rings, channels and video."""
