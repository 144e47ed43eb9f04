"""The process that models run in, and the pipe to it."""
