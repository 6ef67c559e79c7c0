format: 1
summary: MUSAN's noises; set MUSAN_DIR
folder: $MUSAN_DIR/noise
