"""Playing a plan's episodes: here, in processes or on a cluster."""
