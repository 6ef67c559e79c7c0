format: 1
summary: simulated close headset with a bass boost
response: [[50, 2], [150, 9], [600, 0], [2500, 3], [5000, -4], [8000, -16]]
