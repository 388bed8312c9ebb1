"""Accuracy on the public data sets, one command a method."""
