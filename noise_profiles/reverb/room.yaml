format: 1
summary: living rooms and offices, the talker 1 to 3 m away
length_m: [4, 8]
width_m: [3, 6]
height_m: [2.5, 3.5]
distance_m: [1, 3]
rooms: 32
