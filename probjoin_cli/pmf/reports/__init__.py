"""What the `pmf` commands read, report and draw."""
