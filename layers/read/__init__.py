"""The one reader of layers. Start at `source.py`."""
