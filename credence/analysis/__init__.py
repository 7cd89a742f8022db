"""The verdict at finite distances: limit laws, confirmation and influence."""
