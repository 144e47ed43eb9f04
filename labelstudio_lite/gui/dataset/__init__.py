"""The Dataset panel, and the dialogs for import and export."""
