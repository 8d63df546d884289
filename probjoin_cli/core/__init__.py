"""Types and arithmetic that every other package uses."""
