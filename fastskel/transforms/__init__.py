"""Haar, cosine and Fourier transforms along any axis of an array."""
