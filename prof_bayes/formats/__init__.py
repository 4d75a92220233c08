"""Readers and writers of files. They return plain records."""
