"""Every word that a language model is sent."""
