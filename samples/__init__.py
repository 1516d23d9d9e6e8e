"""Short programs, one lesson each."""
