format: 1
summary: six talkers from --babble, at equal power
talkers: 6
