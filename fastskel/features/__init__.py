"""Clips to numbers."""
