"""Compiled passes over the entries: the only place where entries are looped over."""
