"""Complementary models of a noisy table, and their blend on held-out cells."""
