format: 1
summary: ESC-50's sounds; set ESC50_DIR
folder: $ESC50_DIR/audio
# Files are FOLD-SOURCE-TAKE-CLASS.wav. One take per source keeps the split clean.
include: ["*-A-*.wav"]
