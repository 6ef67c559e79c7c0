format: 1
summary: one competing talker from --babble
talkers: 1
