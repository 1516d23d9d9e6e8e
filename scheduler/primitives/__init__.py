"""What programs call, one primitive a file."""
