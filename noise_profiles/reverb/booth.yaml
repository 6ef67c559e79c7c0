format: 1
summary: small rooms, the talker within a metre
length_m: [2.2, 3.2]
width_m: [2, 2.6]
height_m: [2.2, 2.6]
distance_m: [0.3, 1]
rooms: 32
