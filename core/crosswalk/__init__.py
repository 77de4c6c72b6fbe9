"""Crosswalk arithmetic: composing crosswalks, and moving figures along them."""
