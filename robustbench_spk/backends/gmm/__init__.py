"""Back ends built on Gaussian mixtures over frames."""
