"""Stats tables, from files as publishers release them."""
