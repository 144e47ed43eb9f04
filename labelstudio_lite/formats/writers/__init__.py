"""One module a format, with one function: `write(job)` puts the label files into `job.output`."""
