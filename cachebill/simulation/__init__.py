"""Predict what a provider's cache does with a series of requests."""
