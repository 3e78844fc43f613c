"""A module per tool. `TOOL.py` defines `TOOL(table, request)`, which prints a line of JSON."""
