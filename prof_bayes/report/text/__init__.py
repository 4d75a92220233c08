"""Text for a terminal, and the wording of warnings."""
