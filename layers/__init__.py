"""Between QGIS's layers and the engine's tables: one reader and one writer for every algorithm."""
