"""Words and layout, for people and for language models. Nothing here does I/O."""
