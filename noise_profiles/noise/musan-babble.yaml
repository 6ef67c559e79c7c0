format: 1
summary: five of MUSAN's talkers; set MUSAN_DIR
folder: $MUSAN_DIR/speech
talkers: 5
