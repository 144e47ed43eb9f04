"""A CUDA build of PyTorch for one user, which the worker imports ahead of the program's own."""
