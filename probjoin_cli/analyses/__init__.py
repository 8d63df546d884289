"""What can be asked of a job besides scores. Each analysis returns data and never prints."""
