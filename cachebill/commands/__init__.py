"""The `cachebill` command."""
