"""The trained small models and the synthetic demo corpus."""
