"""One module a format, with two functions.

`fits(sample)` says how well the start of a file fits each of the module's formats: the share of its rows that do, plus
one where a name or a header confirms it. `read(job)` gives the dataset.
"""
