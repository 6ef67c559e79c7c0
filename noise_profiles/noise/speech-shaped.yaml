format: 1
summary: steady noise with a speech-like spectrum
spectrum: [[50, -20], [120, -4], [250, 0], [500, 0], [1000, -9], [2000, -16], [4000, -23], [8000, -29]]
