"""Resources, and what every port has."""
