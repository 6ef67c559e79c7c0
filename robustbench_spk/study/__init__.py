"""The study: its options, its data sets, the checks that refuse a bad one, and its plan."""
