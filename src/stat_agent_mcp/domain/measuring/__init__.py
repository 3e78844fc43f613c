"""The measures and the time axis that the tools for everyday questions share."""
