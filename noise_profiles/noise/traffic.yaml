format: 1
summary: traffic-like rumble that swells and fades
spectrum: [[30, -3], [70, 0], [300, -9], [1000, -12], [3000, -25], [8000, -42]]
swell: {hertz: 0.5, depth_db: 12}
