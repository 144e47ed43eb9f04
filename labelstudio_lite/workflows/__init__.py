"""The public API: each job as one typed function that the command line and the window both call."""
