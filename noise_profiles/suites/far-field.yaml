format: 1
version: 1
summary: rooms and distant microphones; 13 conditions
stress:
  - reverb:room@0.3,0.6,0.9,1.2
  - distance:quiet@0.5,2,4
  - distance:fan@0.5,2,4
  - distance:talker@0.5,2,4
