format: 1
summary: broadband air noise with a blade tone
spectrum: [[40, -4], [150, 0], [600, -5], [2000, -14], [8000, -30]]
tones: {hertz: 140, harmonics: 5, db_per_harmonic: -5, level_db: -8}
swell: {hertz: 4, depth_db: 1.5}
