"""Questions in plain language: the conversation, and how a reply is read and scored."""
