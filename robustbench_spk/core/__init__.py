"""Records, interfaces, errors, seeding and fingerprints that every other layer uses."""
