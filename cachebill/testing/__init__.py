"""Test an agent with no key: a stand-in provider, and a guard for its cache."""
