"""Source files, their statements, and the locations that users type."""
