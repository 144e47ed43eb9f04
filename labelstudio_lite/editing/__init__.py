"""What a person can do to shapes, free of Qt: tools, operations on a selection, and undo."""
