format: 1
summary: DEMAND's scenes, first channel; set DEMAND_DIR
folder: $DEMAND_DIR
# The other 15 channels hear the same sound, and would end up on both sides of the split.
include: ["ch01.wav"]
