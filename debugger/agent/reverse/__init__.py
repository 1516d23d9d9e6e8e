"""The agent's part in going back."""
