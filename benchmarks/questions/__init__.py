"""Error rates and speed of the everyday questions."""
