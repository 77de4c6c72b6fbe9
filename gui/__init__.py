"""What a person sees in the QGIS window. Nothing here is imported when headless."""
