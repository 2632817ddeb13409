"""One completion method a file."""
