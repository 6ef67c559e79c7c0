format: 1
summary: simulated built-in microphone, thin with a presence peak
response: [[80, -22], [300, -4], [1000, 0], [3000, 5], [5000, 8], [8000, -6]]
