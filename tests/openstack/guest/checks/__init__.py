"""Checks that need a real guest."""
