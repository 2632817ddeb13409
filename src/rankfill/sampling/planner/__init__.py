"""The adaptive planner: which cells to measure next, how good the table is, and when to stop."""
