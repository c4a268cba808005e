"""Charts and panels. The arithmetic knows nothing of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["charts"])
