"""Styles, legends, forms and relations of the results. None changes a row or needs a window."""
