"""The engine: columns and shapes in, decisions out. It runs without QGIS."""
