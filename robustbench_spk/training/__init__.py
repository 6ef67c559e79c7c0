"""Training of the TDNN and ResNet embedding extractors."""
