"""The course's data, opened as runs and tables."""
