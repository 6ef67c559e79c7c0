format: 1
summary: MUSAN's music; set MUSAN_DIR
folder: $MUSAN_DIR/music
