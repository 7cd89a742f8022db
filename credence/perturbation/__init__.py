"""Local sensitivity to the prior, the likelihood and the selection weight."""
