"""Comparing two layers while they are edited."""
