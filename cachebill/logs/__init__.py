"""Read agents' logs: one small adapter a format, onto one core that counts each request once."""
