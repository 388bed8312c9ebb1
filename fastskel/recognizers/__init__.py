"""Classifiers of whole clips."""
