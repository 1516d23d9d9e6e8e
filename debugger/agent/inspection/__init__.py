"""Looking at a stopped program."""
