"""From the bytes of a file to its cells: a module for each format."""
