"""Putting styled text on the screen. Nothing here knows the session."""
