"""Each API's port, and the work that a port can be given."""
