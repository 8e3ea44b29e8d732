"""What each column of a file is for, and what the user should check."""
