"""Tables, text and digests: what every job is built on."""
