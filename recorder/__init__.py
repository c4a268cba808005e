"""Records the course's runs on a real model server. Run it as `python -m recorder`."""
