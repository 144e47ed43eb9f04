"""The compact Faster R-CNN that `train` makes, and that `starter` is."""
