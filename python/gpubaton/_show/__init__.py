"""Arrays on the screen."""
