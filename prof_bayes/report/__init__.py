"""What people read: tables for the terminal, figures, and the HTML page."""
