"""What a model declares: parameters, priors, columns and the kind of its outcome."""
