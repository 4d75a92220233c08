"""Running event generators, and keeping their finished runs."""
