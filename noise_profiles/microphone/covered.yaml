format: 1
summary: simulated microphone under cloth
response: [[100, 0], [500, 0], [1500, -8], [4000, -20], [8000, -30]]
