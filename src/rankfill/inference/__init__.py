"""The default blend, uncertainty, new rows and diagnosis."""
