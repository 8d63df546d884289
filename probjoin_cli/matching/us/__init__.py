"""The places of the United States: their codes, their names, and how they nest."""
