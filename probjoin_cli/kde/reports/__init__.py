"""What the `kde` commands read, report and draw."""
