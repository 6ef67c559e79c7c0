format: 2
summary: a car's cabin at speed, with road rumble, wind and the engine's harmonics
spectrum: [[20, -6], [50, 0], [120, -4], [250, -12], [500, -20], [1000, -25], [2000, -35], [8000, -55]]
tones: {hertz: 85, harmonics: 6, db_per_harmonic: -5, level_db: -8}
swell: {hertz: 0.7, depth_db: 3}
