"""Time cold, warm and changed prefixes on a model server."""

from cachebill.timing.experiment import recorded_timings, time_server

__all__ = ["recorded_timings", "time_server"]
