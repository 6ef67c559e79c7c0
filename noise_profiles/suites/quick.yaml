format: 1
version: 1
summary: white noise, babble and a room; 5 conditions
stress:
  - noise:white@10,0
  - noise:babble@10,0
  - reverb:room@0.6
