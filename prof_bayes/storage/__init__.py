"""Our own file formats, and what it takes to open those of earlier releases."""
