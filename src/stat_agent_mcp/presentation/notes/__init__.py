"""The Markdown of schema notes, which is drafted from the data and then curated by people."""
