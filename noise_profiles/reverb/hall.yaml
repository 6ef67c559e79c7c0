format: 1
summary: halls, the talker 3 to 8 m away
length_m: [12, 20]
width_m: [8, 14]
height_m: [4, 7]
distance_m: [3, 8]
rooms: 32
ladder_s: [0.8, 1.4, 2.4]
