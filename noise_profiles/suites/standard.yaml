format: 1
version: 1
summary: noise, rooms, codecs, channels, damage and short clips; 27 conditions
stress:
  - noise:white@20,10,0
  - noise:pink@20,10,0
  - noise:babble@20,10,0
  - noise:talker@10,0
  - reverb:room@0.3,0.6,1.2
  - reverb:room@0.6+noise:babble@10
  - codec:opus@16,8
  - codec:gsm
  - filter:telephone
  - filter:lowpass@4000,2000
  - microphone:laptop@100
  - clipping:hard@10,40
  - loss:bursts@20
  - length:seconds@2,1
