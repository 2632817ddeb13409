"""What a set of entries can determine, and what is lacking."""
