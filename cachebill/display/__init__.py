"""Charts and panels. The arithmetic knows nothing of them."""
