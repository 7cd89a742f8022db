"""What far outliers do to the posterior, decided from the tails."""
