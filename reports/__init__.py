"""Self-contained web pages: a small kit, and the report of each job."""
