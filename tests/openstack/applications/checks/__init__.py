"""Checks of whole applications: public templates, and the agents that run in guests."""
