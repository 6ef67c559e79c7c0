format: 2
summary: a new simulated response for every clip
spread_db: 5
