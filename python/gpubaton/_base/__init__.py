"""What every other module uses: errors, names, layouts and lifetimes."""
