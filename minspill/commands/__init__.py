"""One module for each command, exporting a `command`. A leading underscore marks shared code."""
