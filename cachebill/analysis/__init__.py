"""What a billed run shows: its summary, what-ifs, periods and checklist."""
