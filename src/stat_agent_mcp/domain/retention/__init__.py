"""Who stays: by the time until they leave, or by whether they come back."""
