format: 1
summary: noise that falls by 3 dB per octave from 20 Hz
spectrum: [[20, 0], [8000, -26.02]]
