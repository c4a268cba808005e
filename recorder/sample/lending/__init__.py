"""The loan desk of a small library."""
