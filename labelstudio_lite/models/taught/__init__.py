"""The R-CNN that `train` makes, in a compact size for the CPU and a full one for a GPU."""
