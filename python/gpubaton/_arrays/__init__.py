"""The frameworks' arrays and streams."""
