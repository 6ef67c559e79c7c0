format: 1
summary: knocks and clicks, about four a second
spectrum: [[100, 0], [2000, -4], [8000, -14]]
bursts: {per_second: 4, decay_s: 0.015}
