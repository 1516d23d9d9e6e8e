"""What a program learns from the world outside, and what it does there."""
