"""The exact model, with a module for each family of rows."""
