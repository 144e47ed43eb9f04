"""The window's own commands, a module for each menu."""
