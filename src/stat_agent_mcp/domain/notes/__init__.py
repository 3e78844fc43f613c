"""What schema notes say, and what a draft of them learns from a table."""
