"""The public functions and the result that they return."""
