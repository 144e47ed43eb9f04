"""From a dataset to files: split, cut into tiles, name, convert, write, and put in place as a whole."""
