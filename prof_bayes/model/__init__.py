"""What every method shares: the Problem it is given and the Result it returns."""
