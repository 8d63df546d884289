"""Finding each person's cell in each table, and their known outcome."""
