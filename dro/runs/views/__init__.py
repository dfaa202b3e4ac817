"""What is read from a stored run, without training again."""
