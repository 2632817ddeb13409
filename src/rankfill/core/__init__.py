"""The records and numerical building blocks that every layer shares."""
