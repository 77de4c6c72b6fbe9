"""The one writer of layers. Start at `outputs.py`."""
