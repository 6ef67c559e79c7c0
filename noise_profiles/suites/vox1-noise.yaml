format: 1
version: 1
summary: MUSAN's three kinds at 0 to 20 dB, both sides, whole-clip SNR; set MUSAN_DIR
side: both
snr_reference: clip
stress:
  - noise:musan-noise@20,15,10,5,0
  - noise:musan-music@20,15,10,5,0
  - noise:musan-babble@20,15,10,5,0
