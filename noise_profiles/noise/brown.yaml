format: 1
summary: noise that falls by 6 dB per octave from 20 Hz
spectrum: [[20, 0], [8000, -52.04]]
