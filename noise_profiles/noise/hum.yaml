format: 1
summary: 50 Hz mains hum with harmonics, over faint hiss
tones: {hertz: 50, harmonics: 20, db_per_harmonic: -1.5, level_db: 25}
