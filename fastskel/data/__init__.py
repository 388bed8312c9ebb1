"""Skeletons, clips and data sets."""
