"""The timeline in the formats of other tools."""
