"""Requests as the cache sees them: blocks, real request bodies, and where two differ."""
