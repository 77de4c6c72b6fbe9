"""Making outputs fit for inspection: styles, forms, a layer group and relations.

Nothing here changes a row, and nothing needs a window.
"""

from .presenting import present

__all__ = ["present"]
